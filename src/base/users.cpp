#include "base/users.h"

#include <grp.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

namespace bulkhead::inline base {
namespace {

// Calls one of the get*_r functions with a growing buffer, and converts what it finds.
template <class Entry, class Key, class Convert>
auto look_up(int (*get)(Key, Entry*, char*, size_t, Entry**), Key key, Convert convert)
    -> std::optional<decltype(convert(Entry{}))> {
  Entry entry{};
  Entry* found = nullptr;
  std::vector<char> buffer(1024);
  while (get(key, &entry, buffer.data(), buffer.size(), &found) == ERANGE) {
    buffer.resize(buffer.size() * 4);
  }
  if (found == nullptr) return std::nullopt;
  return convert(entry);
}

SystemUser to_user(const passwd& entry) {
  return {entry.pw_uid, entry.pw_name, entry.pw_dir, entry.pw_shell, entry.pw_gid};
}

}  // namespace

std::optional<SystemUser> find_user(uint32_t uid) { return look_up(getpwuid_r, uid, to_user); }

std::optional<SystemUser> find_user(const std::string& name) {
  return look_up(getpwnam_r, name.c_str(), to_user);
}

std::vector<uint32_t> groups_of(const std::string& user, uint32_t gid) {
  std::vector<uint32_t> groups(64);
  int count = static_cast<int>(groups.size());
  while (getgrouplist(user.c_str(), gid, groups.data(), &count) < 0) groups.resize(count);
  groups.resize(count);
  return groups;
}

std::optional<std::string> find_group_name(uint32_t gid) {
  return look_up(getgrgid_r, gid, [](const group& entry) { return std::string(entry.gr_name); });
}

std::optional<uint32_t> find_group(const std::string& name) {
  return look_up(getgrnam_r, name.c_str(), [](const group& entry) { return entry.gr_gid; });
}

std::string short_host_name() {
  char name[256] = {};
  gethostname(name, sizeof name - 1);
  return {name, strcspn(name, ".")};
}

bool give_up_root(uint32_t effective, uint32_t real) {
  // A change of the effective id may make a process dumpable again, but the saved one still
  // shields it. The change of that alone leaves the setting as it is.
  return setresuid(real, effective, 0) == 0 && prctl(PR_SET_DUMPABLE, 0) == 0 &&
         setresuid(real, effective, real) == 0;
}

}  // namespace bulkhead::inline base
