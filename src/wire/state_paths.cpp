#include "wire/state_paths.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "base/environment.h"
#include "base/files.h"
#include "base/users.h"

namespace bulkhead::inline wire {
namespace {

std::string variable(const char* name) { return get_variable(name).value_or(""); }

}  // namespace

std::string own_state_directory() {
  if (std::string chosen = variable(kStateVariable); !chosen.empty()) return chosen;
  if (geteuid() == 0) return kSystemState;
  if (const std::string base = variable("XDG_STATE_HOME"); !base.empty()) return base + "/bulkhead";
  std::string home = variable("HOME");
  if (home.empty()) home = find_user(geteuid()).value_or(SystemUser()).home;
  return home + "/.local/state/bulkhead";
}

std::string find_state_directory() {
  const StatePaths own{own_state_directory()};
  if (!variable(kStateVariable).empty()) return own.root;
  const bool own_is_up = exists(own.client_socket()) && !exists(own.stopped_marker());
  return own_is_up || !exists(StatePaths{kSystemState}.client_socket()) ? own.root : kSystemState;
}

std::string StatePaths::file(std::string_view name) const { return format("{}/{}", root, name); }

std::string StatePaths::node_file(std::string_view node, std::string_view name) const {
  return format("{}/nodes/{}/{}", root, node, name);
}

std::string StatePaths::last_configuration() const {
  const std::string source = read_file(config_source()).value_or("");
  return source.substr(0, source.find('\n'));
}

std::string StatePaths::relaying_agent() const {
  std::string target(1024, '\0');
  target.resize(
      std::max<ssize_t>(0, readlink(client_socket().c_str(), target.data(), target.size())));
  return target.empty() ? "" : std::string(base_name(parent_of(target)));
}

Result<> StatePaths::choose_relaying_agent(std::string_view node) const {
  const std::string draft = format("{}.{}", client_socket(), getpid());
  unlink(draft.c_str());
  if (symlink(format("nodes/{}/agent.sock", node).c_str(), draft.c_str()) != 0 ||
      rename(draft.c_str(), client_socket().c_str()) != 0) {
    return fail_errno("cannot make {}", client_socket());
  }
  return {};
}

std::string StatePaths::agent_pid(std::string_view node) const {
  return format("{}/agent-{}.pid", root, node);
}

}  // namespace bulkhead::inline wire
