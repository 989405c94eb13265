#include "node/agent/host_files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <set>

#include "base/files.h"
#include "base/pid_file.h"
#include "wire/site_programs.h"

namespace bulkhead::node::inline agent {
namespace {

constexpr int kTriesAgainstCompanion = 30;

bool is_companion(const StatePaths& paths, int pid) {
  return pid > 0 && read_file(paths.companion_pid()).value_or("") == std::to_string(pid);
}

bool is_agent_in_its_own_right(const StatePaths& paths, const std::string& name) {
  const std::optional<int> holder = pid_file_holder(paths.agent_pid(name));
  return holder && !is_companion(paths, *holder);
}

std::string fetched_programs(const StatePaths& paths) {
  return parent_of(paths.fetched_conf()) + "/programs";
}

Result<> update_fetched_file(const std::string& path, const std::string& text, unsigned mode) {
  struct stat status {};
  if (stat(path.c_str(), &status) == 0 && (status.st_mode & 0777) == mode &&
      read_file(path) == text)
    return {};
  return replace_file(path, text, mode);
}

// Leaves the paths in `kept`, and the directories that lead to them.
void remove_all_but(const std::string& directory, const std::set<std::string>& kept) {
  for (const std::string& name : list_directory(directory)) {
    const std::string path = resolve_path(directory, name);
    if (kept.contains(path)) continue;
    const auto below = kept.lower_bound(path + "/");
    if (below != kept.end() && below->starts_with(path + "/")) {
      remove_all_but(path, kept);
    } else {
      (void)remove_tree(path);
    }
  }
}

Result<> keep_programs(const std::string& directory, const std::vector<FetchedFile>& programs) {
  std::set<std::string> kept;
  for (const FetchedFile& program : programs)
    kept.insert(resolve_path(directory, name_of_copy(program.name)));
  BH_TRY(make_directories(directory, 0755));
  remove_all_but(directory, kept);
  for (const FetchedFile& program : programs) {
    const std::string path = resolve_path(directory, name_of_copy(program.name));
    BH_TRY(make_directories(parent_of(path), 0755));
    BH_TRY(update_fetched_file(path, program.text, program.mode & 0755));
  }
  return {};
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
    if (lock || tries == kTriesAgainstCompanion || is_agent_in_its_own_right(paths, options.name))
      return lock;
  }
}

bool has_fellow_agent(const StatePaths& paths, const std::string& name) {
  // Looking at our own pid file would give up its lock.
  return std::ranges::any_of(list_directory(paths.file("nodes")), [&](const std::string& other) {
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

Result<> keep_fetched_programs(const StatePaths& paths, const std::vector<FetchedFile>& programs) {
  Result<> all = keep_programs(fetched_programs(paths), programs);
  // A pattern would run some of them, and pass over the rest in silence.
  if (!all) (void)remove_tree(fetched_programs(paths));
  return all;
}

Result<> keep_fetched_files(const StatePaths& paths, const std::vector<FetchedFile>& files) {
  const std::string directory = parent_of(paths.fetched_conf());
  BH_TRY(make_directories(directory, 0755));
  std::set<std::string> kept = {fetched_programs(paths)};
  for (const FetchedFile& file : files) {
    const std::string path = resolve_path(directory, base_name(file.name));
    BH_TRY(update_fetched_file(path, file.text, 0644));
    kept.insert(path);
  }
  remove_all_but(directory, kept);
  return {};
}

void find_site_programs(const AgentOptions& options, Welcome& site) {
  if (!options.fetches_files)
    return anchor_programs(site.scripts, site.life, options.conf_directory);
  for (const RelativeProgram& program : relative_programs(site.scripts, site.life)) {
    *program.path = name_of_copy(*program.path);
    *program.path = program.below(fetched_programs({options.state}));
  }
}

std::string fault_of_fetched_programs(const AgentOptions& options, const Welcome& site) {
  const std::string directory = fetched_programs({options.state});
  if (!options.fetches_files || exists(directory)) return "";
  const auto is_copy = [&](const std::string& path) { return path.starts_with(directory); };
  if (std::ranges::none_of(site.scripts.prologs, is_copy) &&
      std::ranges::none_of(site.scripts.epilogs, is_copy))
    return "";
  return format("The Prolog and Epilog could not be saved in {}", directory);
}

}  // namespace bulkhead::node::inline agent
