#include "agent/host_files.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/files.h"
#include "base/pid_file.h"

namespace bulkhead {
namespace {

constexpr int kTriesAgainstCompanion = 30;

bool is_companion(const StatePaths& paths, int pid) {
  return pid > 0 && read_file(paths.companion_pid()).value_or("") == std::to_string(pid);
}

bool is_agent_in_its_own_right(const StatePaths& paths, const std::string& name) {
  const std::optional<int> holder = pid_file_holder(paths.agent_pid(name));
  return holder && !is_companion(paths, *holder);
}

}  // namespace

Result<Fd> claim_agent_name(const AgentOptions& options) {
  const StatePaths paths{options.state};
  const std::string path = paths.agent_pid(options.name);
  if (options.is_companion) {
    BH_TRY(replace_file(paths.companion_pid(), std::to_string(getpid())));
  } else if (is_companion(paths, getpid())) {
    unlink(paths.companion_pid().c_str());
  }
  for (int tries = 1;; ++tries) {
    const int holder = pid_file_holder(path).value_or(0);
    if (is_companion(paths, holder)) kill(holder, SIGTERM);
    Result<Fd> lock = claim_pid_file(path);
    if (lock || tries == kTriesAgainstCompanion || is_agent_in_its_own_right(paths, options.name)) {
      return lock;
    }
  }
}

bool has_fellow_agent(const StatePaths& paths, const std::string& name) {
  const std::vector<std::string> names = list_directory(paths.file("nodes"));
  // Looking at our own pid file would give up its lock.
  return std::any_of(names.begin(), names.end(), [&](const std::string& other) {
    return other != name && is_agent_in_its_own_right(paths, other);
  });
}

Result<> offer_to_relay(const StatePaths& paths, const std::string& name) {
  const std::string present = paths.relaying_agent();
  if (present == name || is_agent_in_its_own_right(paths, present)) return {};
  return paths.choose_relaying_agent(name);
}

void give_up_agent_name(const StatePaths& paths, const std::string& name) {
  unlink(paths.agent_pid(name).c_str());
  (void)remove_tree(paths.file("nodes/" + name));
}

Result<> keep_fetched_files(const StatePaths& paths, const std::vector<FetchedFile>& files) {
  const std::string directory = parent_of(paths.fetched_conf());
  BH_TRY(make_directories(directory, 0755));
  for (const FetchedFile& file : files) {
    const std::string path = format("{}/{}", directory, base_name(file.name));
    if (read_file(path).value_or("") != file.text || !exists(path))
      BH_TRY(replace_file(path, file.text));
  }
  for (const std::string& name : list_directory(directory)) {
    const auto is_named = [&](const FetchedFile& file) { return file.name == name; };
    if (std::none_of(files.begin(), files.end(), is_named)) {
      unlink(format("{}/{}", directory, name).c_str());
    }
  }
  return {};
}

}  // namespace bulkhead
