// Control groups, v1 and v2 behind one type.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/fd.h"
#include "node/contain/held_directory.h"

namespace bulkhead::node::inline contain {

enum class CgroupVersion : uint8_t { kNone, kV1, kV2 };

using Controllers = uint8_t;
inline constexpr Controllers kMemory = 1;
inline constexpr Controllers kPids = 2;
inline constexpr Controllers kCpuQuota = 4;
inline constexpr Controllers kCpuSet = 8;
inline constexpr Controllers kDevices = 16;  // v2 needs no controller for this
inline constexpr Controllers kCpuTime = 32;  // nor for this
inline constexpr Controllers kAllControllers = 63;

// One directory on v2, and one for each hierarchy on v1.
class Cgroup {
 public:
  // The calling process's. The arguments are /proc/self/cgroup and /proc/self/mountinfo.
  static Cgroup locate(std::string_view membership, std::string_view mounts);
  static Cgroup own();
  static Cgroup from_paths(const std::vector<std::string>& paths);

  CgroupVersion version() const { return version_; }
  bool has(Controllers wanted) const { return (controllers() & wanted) == wanted; }
  Controllers controllers() const;
  // The directories that remove() takes away.
  std::vector<std::string> paths() const;
  // The path of one of the controller's files. Empty if there is no such controller.
  std::string file(Controllers controller, std::string_view v1_name,
                   std::string_view v2_name) const;
  std::optional<std::string> read(Controllers controller, std::string_view v1_name,
                                  std::string_view v2_name) const;
  // A file that every cgroup of v2 has, whatever its controllers. Nothing on v1.
  std::optional<std::string> read_common(std::string_view v2_name) const;
  Result<> write(Controllers controller, std::string_view v1_name, std::string_view v2_name,
                 std::string_view text) const;
  // From now on, this and its later copies keep open what they use: about a dozen descriptors.
  void hold_open();
  // Shares the descriptors of these very directories, which were opened under another path.
  void hold_open_as(const Cgroup& earlier);

  // Names a child without making it. On v1 it has directories for `wanted` only, and shares its
  // parent's others. Either way it has one that tracks its processes, if the parent does.
  Cgroup child(std::string_view name, Controllers wanted = kAllControllers) const;
  Cgroup parent() const;
  // v1: without the hierarchies that hold none of these.
  Cgroup only(Controllers wanted) const;
  std::vector<std::string> child_names() const;
  Result<> make() const;
  // Like make(), but leaves out the hierarchies that refuse.
  void make_where_allowed();
  // Lets children use the controllers, and returns this cgroup with those that they can.
  Cgroup delegate(Controllers wanted) const;
  // All of its directories or none; v2 refuses. `sibling` then has what this one holds open.
  bool rename_to(Cgroup& sibling) const;
  // With whatever is below. False while a process remains.
  bool remove() const;

  // Moves the calling process, which must have one thread.
  Result<> join() const;
  // fork(), with the child in this cgroup. A child that cannot get in calls `on_join_error`, which
  // must not return.
  Result<pid_t> fork_into(const std::function<void(const Error&)>& on_join_error) const;
  // Another process joins by writing "0" to each in turn. From the first on, kill_all() finds it.
  Result<std::vector<Fd>> open_process_lists() const;
  std::vector<pid_t> processes() const;
  // One round of SIGKILL. Repeat it until no process is left.
  void kill_all() const;

 private:
  struct Directory {
    std::string path;
    Controllers controllers = 0;
    bool owned = true;
    std::shared_ptr<HeldDirectory> held;

    // Both are negative unless it is held open.
    int fd() const { return held ? held->fd() : -1; }
    int held_file(std::string_view name, int flags) const {
      return held ? held->file(name, flags) : -1;
    }
    std::optional<std::string> read(std::string_view name) const;
    Result<> write(std::string_view name, std::string_view text) const;
    std::vector<pid_t> own_processes() const;
    bool rename(std::string_view from, std::string_view to) const;
  };

  const Directory* directory_of(Controllers controller) const;
  std::string_view name_of(std::string_view v1_name, std::string_view v2_name) const {
    return version_ == CgroupVersion::kV1 ? v1_name : v2_name;
  }
  const Directory* tracker() const;
  bool is_v1_with(const Directory& directory, Controllers controller) const {
    return version_ == CgroupVersion::kV1 && (directory.controllers & controller) != 0;
  }
  void drop_if(const std::function<bool(const Directory&)>& is_unwanted) {
    std::erase_if(directories_, is_unwanted);
    if (directories_.empty()) version_ = CgroupVersion::kNone;
  }

  CgroupVersion version_ = CgroupVersion::kNone;
  std::vector<Directory> directories_;
};

}  // namespace bulkhead::node::inline contain
