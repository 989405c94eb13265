#include "slurm_plugin/settings.h"

#include <sys/stat.h>

#include "base/files.h"
#include "base/text.h"

namespace bulkhead::slurm_plugin {
namespace {

constexpr size_t kLongestRunPath = 70;  // a socket's whole path must fit in 108 bytes

Result<> choose(bool& setting, std::string_view value, std::string_view yes, std::string_view no) {
  if (value != yes && value != no) return fail("expected {} or {}", yes, no);
  setting = value == yes;
  return {};
}

Result<> set_count(uint32_t& setting, std::string_view value, uint32_t least, uint32_t most) {
  const auto count = parse_number<uint32_t>(value);
  if (!count || *count < least || *count > most)
    return fail("expected a whole number from {} to {}", least, most);
  setting = *count;
  return {};
}

Result<> set_path(std::string& setting, std::string_view value, size_t longest = 1000) {
  if (!value.starts_with('/') || value.size() > longest)
    return fail("expected an absolute path of up to {} bytes", longest);
  setting = value;
  return {};
}

Result<> apply_setting(PluginSettings& to, std::string_view word) {
  const size_t equals = word.find('=');
  if (equals == std::string_view::npos) return fail("expected NAME=VALUE");
  const std::string_view key = word.substr(0, equals);
  const std::string_view value = word.substr(equals + 1);
  if (key == "mode") return choose(to.acts, value, "act", "warn");
  if (key == "ipc") return choose(to.own_ipc, value, "job", "host");
  if (key == "allow_host_ipc") return choose(to.allow_host_ipc, value, "yes", "no");
  if (bool fails = false; key == "on_fault") return choose(fails, value, "fail", "continue");
  if (key == "guard_seconds") return set_count(to.guard_seconds, value, 1, 86400);
  if (key == "timeout") return set_count(to.timeout_seconds, value, 1, 3600);
  if (key == "dead_cgroups") return set_count(to.dead_cgroups, value, 0, 1'000'000);
  if (key == "drain_percent") return set_count(to.drain_percent, value, 0, 100);
  if (key == "keep_days") return set_count(to.keep_days, value, 1, 36500);
  if (key == "records") return set_path(to.records, value);
  if (key == "run") return set_path(to.run, value, kLongestRunPath);
  if (key == "scontrol") return set_path(to.scontrol, value);
  if (key != "guard") return fail("there is no such setting");
  if (value != "kill" && value != "warn" && value != "off")
    return fail("expected kill, warn or off");
  to.guard_watches = value != "off";
  to.guard_kills = value == "kill";
  return {};
}

// Slurms in containers can share /run and count from the same job id, but not their host name.
// The PID namespace would not do: namespace/linux puts some of a job's steps in one of their own.
std::string directory_prefix() {
  struct stat status {};
  stat("/proc/self/ns/uts", &status);
  return format("job.{}.", status.st_ino);
}

}  // namespace

Result<PluginSettings> PluginSettings::parse(const std::vector<std::string>& words) {
  PluginSettings settings;
  for (const std::string_view word : words) {
    const Result<> applied = apply_setting(settings, word);
    if (!applied) return fail("'{}': {}", printable(word), applied.error().message);
  }
  if (!settings.acts) settings.guard_kills = false;
  return settings;
}

std::string PluginSettings::job_directory(uint32_t job) const {
  return format("{}/{}{}", run, directory_prefix(), job);
}

std::vector<uint32_t> PluginSettings::jobs_with_directories() const {
  const std::string prefix = directory_prefix();
  std::vector<uint32_t> jobs;
  for (const std::string& name : list_directory(run)) {
    if (!name.starts_with(prefix)) continue;
    if (const auto job = parse_number<uint32_t>(name.substr(prefix.size()))) jobs.push_back(*job);
  }
  return jobs;
}

}  // namespace bulkhead::slurm_plugin
