// Look-ups in the system's user directory. Any of them may block: keep them off event loops.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace bulkhead::inline base {

struct SystemUser {
  uint32_t uid = 0;
  std::string name;
  std::string home;
  std::string shell;
  uint32_t gid = 0;  // the primary group
};

std::optional<SystemUser> find_user(uint32_t uid);
std::optional<SystemUser> find_user(const std::string& name);
// Every group of the user, `gid` among them.
std::vector<uint32_t> groups_of(const std::string& user, uint32_t gid);
std::optional<std::string> find_group_name(uint32_t gid);
std::optional<uint32_t> find_group(const std::string& name);

// Up to the first dot.
std::string short_host_name();

// For good. The user cannot look into the process afterwards, whatever fs.suid_dumpable says: a
// keeper's memory has other users' jobs in it.
bool give_up_root(uint32_t effective, uint32_t real);

}  // namespace bulkhead::inline base
