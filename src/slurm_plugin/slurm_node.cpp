#include "slurm_plugin/slurm_node.h"

#include <sys/shm.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "node/contain/cgroup_readings.h"
#include "slurm_plugin/node_ledger.h"

namespace bulkhead::slurm_plugin {
namespace {

// slurmd gives a health check a minute, and one makes up to four calls.
constexpr uint32_t kScontrolSeconds = 14;
constexpr size_t kReleaseLength = 5;  // "22.05"

std::string configured(const std::vector<ConfigLine>& lines, std::string_view key) {
  std::string value;
  for (const ConfigLine& line : lines) {
    if (equals_ignoring_case(line.assignments[0].key, key)) value = line.assignments[0].value;
  }
  return value;
}

}  // namespace

std::optional<SlurmNode> SlurmNode::find() {
  SlurmNode node;
  node.origin_ = SlurmOrigin::find(getppid());
  std::string conf = node.origin_.conf;
  for (const std::string& folder : std::vector<std::string>{
           node.origin_.prefix + "/etc", "/etc/slurm", "/usr/local/etc", "/run/slurm/conf"}) {
    if (conf.empty() && exists(folder + "/slurm.conf")) conf = folder + "/slurm.conf";
  }
  if (conf.empty() || !exists(conf)) return std::nullopt;
  node.origin_.conf = conf;
  node.conf_ = read_config_lines(conf).value_or(std::vector<ConfigLine>());
  const std::string stack = configured(node.conf_, "PlugStackConfig");
  for (const SpankPlugin& plugin :
       list_spank_plugins(resolve_path(parent_of(conf), stack.empty() ? "plugstack.conf" : stack))
           .plugins) {
    if (base_name(plugin.path) == "bulkhead_spank.so") node.plugin_ = plugin;
  }
  if (node.plugin_) {
    const auto settings = PluginSettings::parse(node.plugin_->arguments);
    // After an error it never drains: the site may have asked for more than the default, or never.
    node.settings_ = settings.value_or(PluginSettings{.drain_percent = 0});
    if (!settings) node.settings_error_ = settings.error().message;
  }
  if (!node.plugin_ && !node.scontrol().is_found()) return std::nullopt;
  return node;
}

Scontrol SlurmNode::scontrol() const {
  return {settings_.scontrol, origin_, std::max(kScontrolSeconds, settings_.timeout_seconds)};
}

Result<node::Ledger> SlurmNode::sample_ledger() const {
  // Watchers enter their own jobs. Without them, the jobs that run now are taken to have run since
  // the last sample.
  std::map<std::string, node::LedgerJob> running;
  if (!plugin_) {
    const auto listed = scontrol().run_sibling(
        "squeue",
        {"--noheader", "--all", "--states=R,S,CG", "--nodelist=" + name(), "--format=%A %u"});
    const std::string lines = listed.value_or("");
    for (const std::string_view line : split(lines, '\n')) {
      if (const auto words = split_words(line); words.size() == 2)
        running[std::string(words[0])] = {"", std::string(words[1]), unix_now()};
    }
    BH_TRY(edit_node_ledger(settings_, [&](node::Ledger& ledger) {
      for (const auto& [id, job] : running) {
        if (!ledger.window.contains(id)) ledger.job_started(id, job);
      }
    }));
  }
  const uint64_t dying = node::dying_count(node::memory_root(node::Cgroup::own()));
  return update_node_ledger(settings_, dying, [&](node::Ledger& ledger) {
    for (const uint32_t job : watched_jobs(settings_)) running.try_emplace(std::to_string(job));
    for (const std::string& id : ledger.window) {
      if (!running.contains(id)) ledger.job_ended(id, unix_now());
    }
  });
}

std::string SlurmNode::module_problem() const {
  std::string path = plugin_->path;
  const std::string folders = configured(conf_, "PluginDir");
  for (const std::string_view folder : split(folders, ':')) {
    if (exists(resolve_path(folder, path))) path = resolve_path(folder, path);
  }
  if (!path.starts_with('/')) return "";  // in a folder that only Slurm's build knows
  const auto bytes = read_file(path);
  const auto real = real_path(path);
  if (!bytes || !real) return "cannot read " + path;
  const std::string watcher = parent_of(parent_of(*real)) + "/bin/bulkhead-watcher";
  if (access(watcher.c_str(), X_OK) != 0) return "cannot run " + watcher;
  size_t mark = bytes->find(kBuiltForMark);
  // The linker may have kept the bare mark too.
  while (mark != std::string::npos && (*bytes)[mark + kBuiltForMark.size()] == '\0')
    mark = bytes->find(kBuiltForMark, mark + 1);
  if (mark == std::string::npos) return path + " is not Bulkhead's plugin";
  const std::string built_for = bytes->substr(mark + kBuiltForMark.size(), kReleaseLength);
  const auto version = scontrol().run({"--version"});
  if (!version || version->find(" " + built_for + ".") != std::string::npos) return "";
  return format("it was built for Slurm {}, and this is {}", built_for, trim(*version));
}

SlurmCheck SlurmNode::check_plugin() const {
  SlurmCheck check{"plugin", "Slurm's jobs get a compartment"};
  if (!plugin_) {
    check.problem = "plugstack.conf does not name it";
    check.remedy =
        format("add the line 'optional {}/lib/bulkhead_spank.so'", parent_of(program_directory()));
    return check;
  }
  const bool is_strict = fails_on_fault(plugin_->arguments);
  check.remedy = "mend " + plugin_->place;
  check.problem = settings_error_;
  if (check.problem.empty()) {
    check.problem = module_problem();
    if (!check.problem.empty()) check.remedy = "install a build of the plugin for this Slurm";
  }
  check.breaks_jobs = is_strict && plugin_->is_required && !check.problem.empty();
  if (check.problem.empty() && is_strict && !plugin_->is_required)
    check.problem = "on_fault=fail has no effect on an optional plugin";
  return check;
}

SlurmCheck SlurmNode::check_host_segments() const {
  SlurmCheck check{"host_segments", "the host has room for System V segments"};
  shm_info used{};
  shminfo limits{};
  if (shmctl(0, SHM_INFO, reinterpret_cast<shmid_ds*>(&used)) < 0 ||
      shmctl(0, IPC_INFO, reinterpret_cast<shmid_ds*>(&limits)) < 0 ||
      static_cast<uint64_t>(used.used_ids) * 20 < limits.shmmni * 19) {
    return check;
  }
  check.problem = format("{} of {} System V segments are in use", used.used_ids, limits.shmmni);
  check.remedy = "list them with 'ipcs -m', and remove those of ended jobs with ipcrm";
  check.breaks_jobs = !plugin_ || !settings_.own_ipc;
  return check;
}

std::vector<SlurmCheck> SlurmNode::check() const {
  const auto cgroup_conf = read_config_lines(parent_of(origin_.conf) + "/cgroup.conf");
  const bool limits_memory =
      configured(conf_, "TaskPlugin").find("cgroup") != std::string::npos && cgroup_conf &&
      equals_ignoring_case(configured(*cgroup_conf, "ConstrainRAMSpace"), "yes");
  const bool is_checked = !configured(conf_, "HealthCheckProgram").empty() &&
                          parse_number<uint32_t>(configured(conf_, "HealthCheckInterval")) > 0U;
  return {check_plugin(),
          {"slurm_memory", "Slurm limits memory with cgroups, which the guard watches",
           limits_memory ? "" : "jobs have no memory limit for it to watch",
           "set TaskPlugin=task/cgroup, and ConstrainRAMSpace=yes in cgroup.conf"},
          {"health_check", "Slurm runs a health check",
           is_checked ? "" : "a node that has lost kernel memory stays in service",
           format("set HealthCheckProgram={}/bulkhead-health and HealthCheckInterval=300",
                  program_directory())},
          check_host_segments()};
}

}  // namespace bulkhead::slurm_plugin
