#include "node/contain/cgroup.h"

#include <fcntl.h>
#include <linux/sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/files.h"
#include "base/text.h"
#include "node/contain/processes.h"

namespace bulkhead::node::inline contain {
namespace {

constexpr struct {
  Controllers controller;
  std::string_view name;
  const char* v1_file;  // by which its hierarchy is known
} kControllerNames[] = {
    {kMemory, "memory", "/memory.stat"},     {kPids, "pids", "/pids.max"},
    {kCpuQuota, "cpu", "/cpu.cfs_quota_us"}, {kCpuSet, "cpuset", "/cpuset.cpus"},
    {kDevices, "devices", "/devices.list"},  {kCpuTime, "cpuacct", "/cpuacct.usage"}};

Controllers controllers_among(const std::vector<std::string_view>& names) {
  Controllers found = 0;
  for (const auto& [controller, name, v1_file] : kControllerNames) {
    if (std::ranges::find(names, name) != names.end()) found |= controller;
  }
  return found;
}

Controllers controllers_in(const std::string& file) {
  return controllers_among(split_words(read_file(file).value_or("")));
}

// Where the cgroup `path` of a hierarchy is mounted; 0 for `controllers` means v2.
std::string mounted_at(std::string_view mounts, Controllers controllers, std::string_view path) {
  std::string found;
  for (const std::string_view line : split(mounts, '\n')) {
    const auto fields = split_words(line);
    if (fields.size() < 10) continue;
    const std::string_view type = fields[fields.size() - 3];
    const bool matches =
        controllers == 0
            ? type == "cgroup2"
            : type == "cgroup" && controllers == controllers_among(split(fields.back(), ','));
    const std::string_view root = fields[3] == "/" ? "" : fields[3];
    if (!matches || !format("{}/", path).starts_with(format("{}/", root))) continue;
    found = format("{}{}", fields[4], path == "/" ? "" : path.substr(root.size()));
  }
  return found;
}

// `fd` is of the same directory, or negative.
std::vector<std::string> subdirectories(const std::string& path, int fd = -1) {
  struct stat status {};
  if ((fd >= 0 ? fstat(fd, &status) : stat(path.c_str(), &status)) != 0 || status.st_nlink == 2)
    return {};
  std::vector<std::string> names = list_directory(path);
  std::erase_if(names, [&](const std::string& name) {
    return stat(format("{}/{}", path, name).c_str(), &status) != 0 || !S_ISDIR(status.st_mode);
  });
  return names;
}

bool remove_directory(const std::string& path) {
  if (rmdir(path.c_str()) == 0 || errno == ENOENT) return true;
  for (const std::string& name : subdirectories(path))
    remove_directory(format("{}/{}", path, name));
  return rmdir(path.c_str()) == 0;
}

Result<> make_directory(const std::string& path, bool is_v1_cpuset) {
  if (mkdir(path.c_str(), 0755) != 0) {
    if (errno != EEXIST) return fail_errno("cannot make the cgroup {}", path);
    if (access(path.c_str(), W_OK) != 0) return fail_errno("cannot use the cgroup {}", path);
  }
  if (!is_v1_cpuset) return {};
  // A new v1 cpuset has no CPUs and no memory nodes, and takes no process until it has.
  for (const char* name : {"/cpuset.mems", "/cpuset.cpus"}) {
    BH_LET(const std::string inherited, read_file(parent_of(path) + name));
    BH_TRY(write_kernel_file(path + name, inherited));
  }
  return {};
}

}  // namespace

Cgroup Cgroup::locate(std::string_view membership, std::string_view mounts) {
  Cgroup cgroup;
  std::string unified;
  for (const std::string_view line : split(membership, '\n')) {
    const auto fields = split(line, ':');
    if (fields.size() < 3) continue;
    const std::string_view path = line.substr(fields[0].size() + fields[1].size() + 2);
    if (fields[1].empty()) unified = mounted_at(mounts, 0, path);
    const Controllers controllers = controllers_among(split(fields[1], ','));
    if (controllers == 0) continue;
    std::string directory = mounted_at(mounts, controllers, path);
    if (!directory.empty()) cgroup.directories_.push_back({std::move(directory), controllers});
  }
  // It exists only on v1, so it may be mounted beside a v2 that has all the others.
  if (cgroup.controllers() == kCpuTime && !unified.empty()) cgroup.directories_.clear();
  if (!cgroup.directories_.empty()) {
    cgroup.version_ = CgroupVersion::kV1;
  } else if (!unified.empty()) {
    cgroup.version_ = CgroupVersion::kV2;
    cgroup.directories_.push_back({unified, controllers_in(unified + "/cgroup.controllers")});
  }
  return cgroup;
}

Cgroup Cgroup::own() {
  return locate(read_file("/proc/self/cgroup").value_or(""),
                read_file("/proc/self/mountinfo").value_or(""));
}

Cgroup Cgroup::from_paths(const std::vector<std::string>& paths) {
  Cgroup cgroup;
  for (const std::string& path : paths) {
    if (!exists(path + "/cgroup.procs")) continue;
    Controllers controllers = 0;
    if (exists(path + "/cgroup.controllers")) {
      cgroup.version_ = CgroupVersion::kV2;
      controllers = controllers_in(path + "/cgroup.controllers");
    } else {
      cgroup.version_ = CgroupVersion::kV1;
      for (const auto& each : kControllerNames)
        controllers |= exists(path + each.v1_file) ? each.controller : 0;
    }
    cgroup.directories_.push_back({path, controllers});
  }
  return cgroup;
}

Controllers Cgroup::controllers() const {
  Controllers all = 0;
  for (const Directory& directory : directories_) all |= directory.controllers;
  return all;
}

std::vector<std::string> Cgroup::paths() const {
  std::vector<std::string> owned;
  for (const Directory& directory : directories_) {
    if (directory.owned) owned.push_back(directory.path);
  }
  return owned;
}

const Cgroup::Directory* Cgroup::tracker() const {
  const Directory* best = nullptr;
  for (const Directory& directory : directories_) {
    // Not every job has a directory for devices.
    if (best == nullptr || best->controllers == kDevices || (directory.controllers & kMemory) != 0)
      best = &directory;
  }
  return best;
}

Cgroup Cgroup::child(std::string_view name, Controllers wanted) const {
  Cgroup child = *this;
  const Directory* tracking = child.tracker();
  for (Directory& directory : child.directories_) {
    directory.owned = &directory == tracking || (directory.controllers & wanted) != 0;
    if (!directory.owned) continue;
    directory.path.append("/").append(name);
    directory.held.reset();
  }
  return child;
}

Cgroup Cgroup::parent() const {
  Cgroup parent = *this;
  for (Directory& directory : parent.directories_) {
    if (!directory.owned) continue;
    directory.path = parent_of(directory.path);
    directory.held.reset();
  }
  parent.drop_if([](const Directory& each) { return !exists(each.path + "/cgroup.procs"); });
  return parent;
}

Cgroup Cgroup::only(Controllers wanted) const {
  Cgroup narrowed = *this;
  if (version_ != CgroupVersion::kV1) return narrowed;
  narrowed.drop_if([&](const Directory& each) { return (each.controllers & wanted) == 0; });
  return narrowed;
}

std::vector<std::string> Cgroup::child_names() const {
  if (tracker() == nullptr) return {};
  return subdirectories(tracker()->path, tracker()->fd());
}

Result<> Cgroup::make() const {
  for (const Directory& directory : directories_) {
    if (directory.owned) BH_TRY(make_directory(directory.path, is_v1_with(directory, kCpuSet)));
  }
  return {};
}

void Cgroup::make_where_allowed() {
  drop_if([this](const Directory& directory) {
    if (!make_directory(directory.path, is_v1_with(directory, kCpuSet))) return true;
    // Old kernels count a v1 child apart from its parent unless told otherwise.
    if (is_v1_with(directory, kMemory))
      (void)write_kernel_file(directory.path + "/memory.use_hierarchy", "1");
    return false;
  });
}

Cgroup Cgroup::delegate(Controllers wanted) const {
  Cgroup delegated = *this;
  if (version_ != CgroupVersion::kV2) return delegated;
  Directory& directory = delegated.directories_.front();
  constexpr std::string_view kControl = "cgroup.subtree_control";
  Controllers passed = controllers_among(split_words(directory.read(kControl).value_or("")));
  for (const auto& [controller, name, v1_file] : kControllerNames) {
    if ((wanted & directory.controllers & ~passed & controller) == 0) continue;
    if (directory.write(kControl, format("+{}", name))) passed |= controller;
  }
  directory.controllers = passed;
  return delegated;
}

bool Cgroup::remove() const {
  bool gone = true;
  for (const std::string& path : paths()) gone &= remove_directory(path);
  return gone;
}

Result<> Cgroup::join() const {
  for (const Directory& directory : directories_) {
    // Moving one thread by "tasks" avoids a global lock that costs milliseconds on many kernels.
    const char* list = version_ == CgroupVersion::kV1 ? "/tasks" : "/cgroup.procs";
    BH_TRY(write_kernel_file(directory.path + list, "0"));
  }
  return {};
}

Result<pid_t> Cgroup::fork_into(const std::function<void(const Error&)>& on_join_error) const {
  if (version_ == CgroupVersion::kV2) {
    int directory = directories_.front().fd();
    Fd opened;
    if (directory < 0) {
      BH_LET(opened, open_file(directories_.front().path, O_RDONLY | O_DIRECTORY));
      directory = opened.get();
    }
    clone_args arguments{.flags = CLONE_INTO_CGROUP,
                         .exit_signal = SIGCHLD,
                         .cgroup = static_cast<uint64_t>(directory)};
    const auto pid = static_cast<pid_t>(syscall(SYS_clone3, &arguments, sizeof arguments));
    if (pid >= 0) return pid;
    // A full job must not get round its process limit by the other way in.
    if (errno == EAGAIN) return fail_errno("cannot start a process");
  }
  std::vector<int> lists;
  if (version_ == CgroupVersion::kV1) {
    for (const Directory& each : directories_) lists.push_back(each.held_file("tasks", O_WRONLY));
  }
  const pid_t pid = fork();
  if (pid < 0) return fail_errno("cannot start a process");
  if (pid != 0) return pid;
  const auto enter = [](int list) { return list >= 0 && ::write(list, "0", 1) == 1; };
  if (!lists.empty() && std::ranges::all_of(lists, enter)) return 0;
  if (const auto joined = join(); !joined) on_join_error(joined.error());
  return 0;
}

Result<std::vector<Fd>> Cgroup::open_process_lists() const {
  std::vector<Fd> lists;
  for (const Directory& directory : directories_) {
    BH_LET(Fd list, open_file(directory.path + "/cgroup.procs", O_WRONLY));
    lists.insert(&directory == tracker() ? lists.begin() : lists.end(), std::move(list));
  }
  return lists;
}

std::vector<pid_t> Cgroup::processes() const {
  if (tracker() == nullptr) return {};
  std::vector<pid_t> pids = tracker()->own_processes();
  for (const std::string& name : child_names()) {
    const std::vector<pid_t> below = child(name).processes();
    pids.insert(pids.end(), below.begin(), below.end());
  }
  return pids;
}

void Cgroup::kill_all() const {
  if (version_ == CgroupVersion::kV2 && write_kernel_file(tracker()->path + "/cgroup.kill", "1"))
    return;
  // A loop that forks can outrun a pass over the list, unless it can fork no more.
  for (const Directory& directory : directories_) {
    if (directory.owned && (directory.controllers & kPids) != 0)
      (void)write_kernel_file(directory.path + "/pids.max", "0");
  }
  for (const pid_t pid : processes()) kill(pid, SIGKILL);
}

}  // namespace bulkhead::node::inline contain
