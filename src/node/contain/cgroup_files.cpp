// How a cgroup's files are reached: by a descriptor that is held open, or else by their path.
#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

#include "base/files.h"
#include "node/contain/cgroup.h"
#include "node/contain/processes.h"

namespace bulkhead::node::inline contain {
namespace {

constexpr size_t kLongestProcessList = size_t{64} << 20;  // twice what the largest pid_max allows

}  // namespace

std::optional<std::string> Cgroup::Directory::read(std::string_view name) const {
  if (const int file = held_file(name, O_RDONLY); file >= 0) return read_again(file);
  Result<std::string> text = read_file(format("{}/{}", path, name));
  return text ? std::optional(std::move(*text)) : std::nullopt;
}

Result<> Cgroup::Directory::write(std::string_view name, std::string_view text) const {
  const int file = held_file(name, O_WRONLY);
  if (file < 0) return write_kernel_file(format("{}/{}", path, name), text);
  if (::write(file, text.data(), text.size()) >= 0) return {};
  return fail_errno("cannot write '{}' to {}/{}", text, path, name);
}

std::vector<pid_t> Cgroup::Directory::own_processes() const {
  const int directory = fd();
  if (directory < 0) return pids_in(read_file(path + "/cgroup.procs").value_or(""));
  const Fd list(openat(directory, "cgroup.procs", O_RDONLY | O_CLOEXEC));
  return pids_in(read_all(list.get(), kLongestProcessList).value_or(""));
}

bool Cgroup::Directory::rename(std::string_view from, std::string_view to) const {
  const int directory = fd();
  const std::string parent = directory >= 0 ? ".." : parent_of(path);
  return renameat(directory, format("{}/{}", parent, from).c_str(), directory,
                  format("{}/{}", parent, to).c_str()) == 0;
}

const Cgroup::Directory* Cgroup::directory_of(Controllers controller) const {
  for (const Directory& directory : directories_) {
    if ((directory.controllers & controller) != 0) return &directory;
  }
  return nullptr;
}

std::string Cgroup::file(Controllers controller, std::string_view v1_name,
                         std::string_view v2_name) const {
  const Directory* directory = directory_of(controller);
  return directory != nullptr ? format("{}/{}", directory->path, name_of(v1_name, v2_name)) : "";
}

std::optional<std::string> Cgroup::read(Controllers controller, std::string_view v1_name,
                                        std::string_view v2_name) const {
  const Directory* directory = directory_of(controller);
  return directory != nullptr ? directory->read(name_of(v1_name, v2_name)) : std::nullopt;
}

std::optional<std::string> Cgroup::read_common(std::string_view v2_name) const {
  return version_ == CgroupVersion::kV2 ? directories_.front().read(v2_name) : std::nullopt;
}

Result<> Cgroup::write(Controllers controller, std::string_view v1_name, std::string_view v2_name,
                       std::string_view text) const {
  const std::string_view name = name_of(v1_name, v2_name);
  if (const Directory* directory = directory_of(controller)) return directory->write(name, text);
  return system_failure(ENOENT, format("cannot open {}", name));
}

void Cgroup::hold_open() {
  for (Directory& directory : directories_) {
    if (directory.owned && !directory.held)
      directory.held = std::make_shared<HeldDirectory>(directory.path);
  }
}

void Cgroup::hold_open_as(const Cgroup& earlier) {
  for (Directory& directory : directories_) {
    const Directory* same = earlier.directory_of(directory.controllers);
    if (directory.owned && same != nullptr && same->owned) directory.held = same->held;
  }
}

bool Cgroup::rename_to(Cgroup& sibling) const {
  const std::vector<std::string> from = paths();
  const std::vector<std::string> to = sibling.paths();
  if (from.size() != to.size()) return false;
  if (from != to) {
    const std::string_view old_name = base_name(from.front());
    const std::string_view new_name = base_name(to.front());
    for (auto next = directories_.begin(); next != directories_.end(); ++next) {
      if (!next->owned || next->rename(old_name, new_name)) continue;
      for (auto done = directories_.begin(); done != next; ++done) {
        if (done->owned) done->rename(new_name, old_name);
      }
      return false;
    }
  }
  sibling.hold_open_as(*this);
  return true;
}

}  // namespace bulkhead::node::inline contain
