#include "keeper/copy_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "base/fd.h"
#include "base/files.h"
#include "base/text.h"

namespace bulkhead {
namespace {

constexpr size_t kBlockSize = size_t{1} << 20;

// Every node reads the same open file, so none may move its offset.
Result<> fill(int source, const Fd& target, const struct stat& status, bool keeps_times) {
  std::string block(kBlockSize, '\0');
  for (off_t offset = 0; offset < status.st_size;) {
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

Result<> copy_file(int source, const CopyFile& request) {
  const std::string& path = request.path;
  struct stat status {};
  if (fstat(source, &status) != 0 || !S_ISREG(status.st_mode))
    return fail("the source is not a regular file");
  const auto refuse = [&](int code) { return system_failure(code, "cannot write " + path); };
  if (!request.replaces && exists(path)) return refuse(EEXIST);
  const std::string draft = format("{}/.sbcast.{}", parent_of(path), random_text(10));
  const auto target = open_file(draft, O_WRONLY | O_CREAT | O_EXCL);
  if (!target) return refuse(target.error().system_code);
  Result<> outcome = fill(source, *target, status, request.keeps_times);
  if (outcome && rename(draft.c_str(), path.c_str()) != 0) outcome = refuse(errno);
  if (!outcome) unlink(draft.c_str());
  return outcome;
}

}  // namespace bulkhead
