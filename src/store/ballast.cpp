#include "store/ballast.h"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>

#include "base/fd.h"
#include "base/files.h"
#include "base/units.h"

namespace bulkhead {
namespace {

constexpr uint64_t kLargestBallast = 16 * kMebibyte;

std::string ballast_path(const std::string& directory) { return directory + "/ballast"; }

}  // namespace

Result<> restore_ballast(const std::string& directory) {
  const std::string path = ballast_path(directory);
  if (exists(path)) return {};
  struct statvfs disk {};
  if (statvfs(directory.c_str(), &disk) != 0) return fail_errno("cannot examine {}", directory);
  const uint64_t size = std::min(kLargestBallast, disk.f_blocks * disk.f_frsize / 8);
  // There must be room for new jobs beside it, or the next commit would drop it again.
  const uint64_t free = (geteuid() == 0 ? disk.f_bfree : disk.f_bavail) * disk.f_frsize;
  if (free < 2 * size) return system_failure(ENOSPC, directory);
  BH_LET(const Fd file, open_file(path, O_WRONLY | O_CREAT));
  const int code = size > 0 ? posix_fallocate(file.get(), 0, static_cast<off_t>(size)) : 0;
  if (code == 0) return {};
  unlink(path.c_str());
  return system_failure(code, directory);
}

bool drop_ballast(const std::string& directory) {
  return unlink(ballast_path(directory).c_str()) == 0;
}

}  // namespace bulkhead
