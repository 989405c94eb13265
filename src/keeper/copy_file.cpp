#include "keeper/copy_file.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "base/fd.h"
#include "base/files.h"
#include "base/text.h"

namespace bulkhead {
namespace {

constexpr size_t kBlockSize = size_t{1} << 20;

bool has_lost_its_reader(int pipe) {
  pollfd entry{pipe, 0, 0};
  return poll(&entry, 1, 0) > 0;
}

// Every node reads the same open file, so none may move its offset.
Result<> fill(int source, const Fd& target, const struct stat& status, bool keeps_times, int word) {
  std::string block(kBlockSize, '\0');
  for (off_t offset = 0; offset < status.st_size;) {
    if (has_lost_its_reader(word)) return fail("sbcast has gone");
    const ssize_t count = pread(source, block.data(), block.size(), offset);
    if (count < 0) return fail_errno("cannot read the file");
    if (count == 0) break;
    BH_TRY(write_all(target.get(), std::string_view(block).substr(0, count)));
    offset += count;
  }
  const timespec times[] = {status.st_atim, status.st_mtim};
  if (fchmod(target.get(), status.st_mode & 0777) != 0 ||
      (keeps_times && futimens(target.get(), times) != 0)) {
    return fail_errno("cannot set the file's mode and times");
  }
  return {};
}

}  // namespace

Result<> copy_file(int source, const CopyFile& request, int word) {
  const std::string& path = request.path;
  struct stat status {};
  if (fstat(source, &status) != 0 || !S_ISREG(status.st_mode))
    return fail("the source is not a regular file");
  const auto refuse = [&](int code) { return system_failure(code, "cannot write " + path); };
  if (!request.replaces && exists(path)) return refuse(EEXIST);
  const std::string draft = format("{}/.sbcast.{}", parent_of(path), random_text(10));
  // Where the file system can, the copy has no name until it is whole, so a kill leaves nothing.
  Result<Fd> target = Fd(open(parent_of(path).c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, 0600));
  const bool is_nameless = static_cast<bool>(*target);
  if (!is_nameless) target = open_file(draft, O_WRONLY | O_CREAT | O_EXCL);
  if (!target) return refuse(target.error().system_code);
  Result<> outcome = fill(source, *target, status, request.keeps_times, word);
  const std::string handle = format("/proc/self/fd/{}", target->get());
  if (outcome && is_nameless &&
      linkat(AT_FDCWD, handle.c_str(), AT_FDCWD, draft.c_str(), AT_SYMLINK_FOLLOW) != 0) {
    outcome = refuse(errno);
  }
  if (outcome && rename(draft.c_str(), path.c_str()) != 0) outcome = refuse(errno);
  if (!outcome) unlink(draft.c_str());
  return outcome;
}

}  // namespace bulkhead
