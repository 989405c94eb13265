#include "slurm_plugin/scontrol.h"

#include <unistd.h>

#include "base/files.h"
#include "base/run_program.h"
#include "base/text.h"
#include "base/users.h"
#include "node/contain/processes.h"

namespace bulkhead::slurm_plugin {
namespace {

constexpr int kMostAncestors = 8;
// Each node of a large job may have the same to say.
constexpr size_t kMostComments = 4;
constexpr std::string_view kCommentMark = "bulkhead on ";

// The value of "-N n1" or "-Nn1".
std::string short_option(const std::vector<std::string>& words, std::string_view option) {
  for (size_t i = 1; i < words.size(); ++i) {
    if (words[i] == option && i + 1 < words.size()) return words[i + 1];
    if (words[i].starts_with(option)) return words[i].substr(option.size());
  }
  return "";
}

// Any user can give a process such a name, and we run the scontrol beside its program.
bool is_slurm_daemon(const node::ProcessInfo& process) {
  if (process.name != "slurmd" && process.name != "slurmstepd") return false;
  const std::string status = read_file(format("/proc/{}/status", process.pid)).value_or("");
  const auto has_real_uid = [&](uid_t uid) {
    return status.find(format("\nUid:\t{}\t", uid)) != std::string::npos;
  };
  return has_real_uid(0) || has_real_uid(getuid());
}

}  // namespace

SlurmOrigin SlurmOrigin::find(pid_t descendant) {
  SlurmOrigin origin{.conf = get_variable("SLURM_CONF").value_or(""),
                     .node = get_variable("SLURMD_NODENAME").value_or("")};
  auto process = node::read_process(descendant);
  for (int depth = 0; process && depth < kMostAncestors; ++depth) {
    if (!is_slurm_daemon(*process)) {
      process = node::read_process(process->parent);
      continue;
    }
    const auto file = [&](const char* name) { return format("/proc/{}/{}", process->pid, name); };
    const auto words = [&](const char* name) {
      return unpack_environment(read_file(file(name)).value_or(""));
    };
    origin.prefix = parent_of(parent_of(real_path(file("exe")).value_or("")));
    if (origin.node.empty()) origin.node = short_option(words("cmdline"), "-N");
    if (origin.conf.empty()) origin.conf = short_option(words("cmdline"), "-f");
    const Environment environment = words("environ");
    if (origin.conf.empty()) origin.conf = find_variable(environment, "SLURM_CONF").value_or("");
    break;
  }
  if (origin.node.empty()) origin.node = short_host_name();
  return origin;
}

Scontrol::Scontrol(const std::string& path, const SlurmOrigin& origin, uint32_t seconds)
    : path_(path), environment_(current_environment()), seconds_(seconds) {
  if (!origin.conf.empty()) set_variable(environment_, "SLURM_CONF", origin.conf);
  const std::string folders =
      format("{}/bin:{}:/usr/bin:/usr/local/bin", origin.prefix, get_variable("PATH").value_or(""));
  for (const std::string_view folder : split(folders, ':')) {
    if (!path_.empty() || !folder.starts_with('/')) continue;
    const std::string candidate = format("{}/scontrol", folder);
    if (access(candidate.c_str(), X_OK) == 0 &&
        !base_name(real_path(candidate).value_or("")).starts_with("bulkhead")) {
      path_ = candidate;
    }
  }
}

Result<std::string> Scontrol::run(const std::vector<std::string>& arguments) const {
  return run_sibling(std::string(base_name(path_)), arguments);
}

Result<std::string> Scontrol::run_sibling(const std::string& name,
                                          const std::vector<std::string>& arguments) const {
  if (!is_found()) return fail("cannot find Slurm's scontrol; name it with scontrol=PATH");
  ProgramCall call{format("{}/{}", parent_of(path_), name),
                   {name},
                   environment_,
                   ProgramOutput::kCaptured,
                   std::chrono::seconds(seconds_)};
  call.arguments.insert(call.arguments.end(), arguments.begin(), arguments.end());
  BH_LET(ProgramEnd end, run_program(call));
  if (end.wait_status == 0) return std::move(end.output);
  return fail("'{}' {}", printable(join(call.arguments, " ")),
              end.was_killed ? "took too long" : "failed");
}

// Not every release can append, so this reads and writes. It asks squeue because in what scontrol
// shows, a job's name could pass for the comment.
Result<> Scontrol::add_admin_comment(uint32_t job, const std::string& text) const {
  BH_LET(
      const std::string rows,
      run_sibling("squeue", {"--noheader", "--all", "--states=all", format("--jobs={}", job),
                             "--Format=JobID:\x1f,JobArrayID:\x1f,State:\x1f,admin_comment:\x1e"}));
  // An array's own id stands for all of its tasks, here and in the update.
  for (const std::string_view row : split(rows, '\x1e')) {
    const std::vector<std::string_view> cells = split(row, '\x1f');
    if (cells.size() != 4 || parse_number<uint32_t>(trim(cells[0])) != job) continue;
    // Slurm takes no change once a job has ended, been cancelled or timed out.
    if (cells[2] != "RUNNING" && cells[2] != "SUSPENDED") return {};
    const std::string_view old = cells[3] == "(null)" ? "" : cells[3];
    size_t comments = 0;
    for (size_t at = 0; (at = old.find(kCommentMark, at)) != std::string::npos; ++at) ++comments;
    if (comments >= kMostComments) return {};
    BH_TRY(run({"update", format("JobId={}", cells[1]),
                format("AdminComment={}{}{}{}", old, old.empty() ? "" : " ", kCommentMark, text)}));
    return {};
  }
  return fail("squeue does not show job {}", job);
}

bool Scontrol::knows_job_is_over(uint32_t job, uint32_t uid) const {
  // Asking for one job fails alike if it is forgotten and if the controller is down.
  const auto listed =
      run_sibling("squeue", {"--noheader", "--all", "--format=%A", format("--user={}", uid)});
  return listed && ("\n" + *listed).find(format("\n{}\n", job)) == std::string::npos;
}

std::string shown_value(std::string_view text, std::string_view key) {
  const std::string start = format("{}=", key);
  for (const std::string_view word : split_words(text)) {
    if (word.starts_with(start)) return std::string(word.substr(start.size()));
  }
  return "";
}

}  // namespace bulkhead::slurm_plugin
