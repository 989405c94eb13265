#include "base/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include <climits>
#include <cstdlib>

#include "base/fd.h"

namespace bulkhead::inline base {
namespace {

enum class Removal : uint8_t { kGone, kHasContent, kStays };

// What is mounted on a name is someone else's data, even if it is on the same disk.
Removal remove_name(int directory, const std::string& name) {
  const std::string path =
      directory == AT_FDCWD ? name : format("/proc/self/fd/{}/{}", directory, name);
  do {
    if (unlinkat(directory, name.c_str(), 0) == 0 || errno == ENOENT) return Removal::kGone;
    if (errno == EISDIR && unlinkat(directory, name.c_str(), AT_REMOVEDIR) == 0)
      return Removal::kGone;
    if (errno == ENOTEMPTY || errno == EEXIST) return Removal::kHasContent;
  } while (errno == EBUSY && umount2(path.c_str(), MNT_DETACH | UMOUNT_NOFOLLOW) == 0);
  return Removal::kStays;
}

// Empties one tree. Directories below the depth limit are moved to the top for a later pass, so
// that neither the stack nor the number of open descriptors grows with the tree.
class TreeRemover {
 public:
  TreeRemover(int top, dev_t device) : top_(top), device_(device) {}

  void run() {
    for (size_t before = ~size_t{0}; before != moved_;) {
      before = moved_;
      empty(top_, 0);
    }
  }

 private:
  static constexpr int kDepthLimit = 64;

  void empty(int directory, int depth) {
    for (const std::string& name : list_directory(directory)) {
      if (remove_name(directory, name) != Removal::kHasContent) continue;
      const Fd child = enter(directory, name);
      if (!child) continue;
      if (depth < kDepthLimit) {
        empty(child.get(), depth + 1);
        unlinkat(directory, name.c_str(), AT_REMOVEDIR);
      } else if (renameat(directory, name.c_str(), top_, format(".deep{}", moved_).c_str()) == 0) {
        ++moved_;
      }
    }
  }

  Fd enter(int directory, const std::string& name) const {
    // Root needs no permission, and must not change the mode of what a link points to.
    if (geteuid() != 0) fchmodat(directory, name.c_str(), 0700, AT_SYMLINK_NOFOLLOW);
    Fd child(openat(directory, name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    struct stat status {};
    if (!child || fstat(child.get(), &status) != 0 || status.st_dev != device_) return {};
    return child;
  }

  int top_;
  dev_t device_;
  size_t moved_ = 0;
};

}  // namespace

Result<std::string> read_file(const std::string& path, size_t limit) {
  BH_LET(const Fd fd, open_file(path, O_RDONLY));
  auto text = read_all(fd.get(), limit);
  if (!text) return system_failure(text.error().system_code, "cannot read " + path);
  return text;
}

Result<> write_kernel_file(const std::string& path, std::string_view text) {
  BH_LET(const Fd fd, open_file(path, O_WRONLY));
  if (write(fd.get(), text.data(), text.size()) >= 0) return {};
  return fail_errno("cannot write '{}' to {}", text, path);
}

Result<> replace_file(const std::string& path, std::string_view text, unsigned mode) {
  const std::string draft = format("{}.{}", path, getpid());
  BH_LET(const Fd fd, open_file(draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, mode));
  if (fchmod(fd.get(), mode) == 0 && write_all(fd.get(), text) &&
      rename(draft.c_str(), path.c_str()) == 0) {
    return {};
  }
  Failure failure = fail_errno("cannot write {}", path);
  unlink(draft.c_str());
  return failure;
}

bool exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

bool is_same_file(const std::string& a, const std::string& b) {
  struct stat first {};
  struct stat second {};
  return stat(a.c_str(), &first) == 0 && stat(b.c_str(), &second) == 0 &&
         first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

std::vector<std::string> list_directory(const std::string& path) {
  const Fd directory(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  return directory ? list_directory(directory.get()) : std::vector<std::string>();
}

std::vector<std::string> list_directory(int directory) {
  std::vector<std::string> names;
  alignas(dirent64) char block[4096];
  lseek(directory, 0, SEEK_SET);
  for (ssize_t size = 0; (size = getdents64(directory, block, sizeof block)) > 0;) {
    for (ssize_t offset = 0; offset < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(block + offset);
      const std::string_view name(static_cast<const char*>(entry->d_name));
      if (name != "." && name != "..") names.emplace_back(name);
      offset += entry->d_reclen;
    }
  }
  return names;
}

std::vector<std::string> files_matching(const std::string& pattern) {
  glob_t found{};
  std::vector<std::string> paths;
  if (glob(pattern.c_str(), 0, nullptr, &found) == 0)
    paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

Result<> make_directories(const std::string& path, unsigned mode) {
  if (mkdir(path.c_str(), mode) == 0 || errno == EEXIST) return {};
  if (errno == ENOENT && parent_of(path) != path) {
    BH_TRY(make_directories(parent_of(path), mode));
    if (mkdir(path.c_str(), mode) == 0 || errno == EEXIST) return {};
  }
  return fail_errno("cannot make the directory {}", path);
}

Result<> remove_tree(const std::string& path) {
  const Removal removal = remove_name(AT_FDCWD, path);
  if (removal == Removal::kGone) return {};
  if (removal == Removal::kStays) return fail_errno("cannot remove {}", path);
  if (geteuid() != 0) chmod(path.c_str(), 0700);
  BH_LET(const Fd top, open_file(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW));
  struct stat status {};
  if (fstat(top.get(), &status) != 0) return fail_errno("cannot examine {}", path);
  TreeRemover(top.get(), status.st_dev).run();
  if (rmdir(path.c_str()) != 0) return fail_errno("cannot remove {}", path);
  return {};
}

std::string parent_of(std::string_view path) {
  while (path.size() > 1 && path.back() == '/') path.remove_suffix(1);
  const size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return std::string(path.substr(0, slash == 0 ? 1 : slash));
}

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string resolve_path(std::string_view directory, std::string_view path) {
  if (path.starts_with('/')) return std::string(path);
  return format("{}{}{}", directory, directory.ends_with('/') ? "" : "/", path);
}

Result<std::string> real_path(const std::string& path) {
  char resolved[PATH_MAX];
  if (realpath(path.c_str(), resolved) == nullptr) return fail_errno("cannot find {}", path);
  return resolved;
}

Result<std::string> current_directory() {
  char path[PATH_MAX];
  if (getcwd(path, sizeof path) == nullptr) return fail_errno("cannot find the current directory");
  return path;
}

std::string program_directory() {
  char path[PATH_MAX];
  const ssize_t size = readlink("/proc/self/exe", path, sizeof path);
  return size > 0 ? parent_of(std::string_view(path, size)) : ".";
}

}  // namespace bulkhead::inline base
