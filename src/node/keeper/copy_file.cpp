#include "node/keeper/copy_file.h"

#include <fcntl.h>

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "base/fd.h"
#include "base/files.h"
#include "base/text.h"

namespace bulkhead::node::inline keeper {
namespace {

constexpr size_t kBlockSize = size_t{64} << 10;

timespec time_at(int64_t nanoseconds) {
  constexpr int64_t kSecond = 1'000'000'000;
  const int64_t fraction = (nanoseconds % kSecond + kSecond) % kSecond;
  return {(nanoseconds - fraction) / kSecond, fraction};
}

Result<> fill(int source, const Fd& target, const CopyFile& request) {
  std::string block(kBlockSize, '\0');
  for (uint64_t left = request.size; left > 0;) {
    const ssize_t count = read(source, block.data(), std::min<uint64_t>(left, block.size()));
    if (count <= 0) return fail("the file ended {} bytes early", left);
    BH_TRY(write_all(target.get(), std::string_view(block).substr(0, count)));
    left -= count;
  }
  const timespec times[] = {time_at(request.access_ns), time_at(request.change_ns)};
  if (fchmod(target.get(), request.mode & 0777) != 0 ||
      (request.keeps_times && futimens(target.get(), times) != 0)) {
    return fail_errno("cannot set the file's mode and times");
  }
  return {};
}

}  // namespace

Result<> copy_file(int source, const CopyFile& request) {
  const std::string& path = request.path;
  const auto refuse = [&](int code) { return system_failure(code, "cannot write " + path); };
  if (!request.replaces && exists(path)) return refuse(EEXIST);
  const std::string draft = format("{}/.sbcast.{}", parent_of(path), random_text(10));
  // Where the file system can, the copy has no name until it is whole, so a kill leaves nothing.
  Result<Fd> target = Fd(open(parent_of(path).c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, 0600));
  const bool is_nameless = static_cast<bool>(*target);
  if (!is_nameless) target = open_file(draft, O_WRONLY | O_CREAT | O_EXCL);
  if (!target) return refuse(target.error().system_code);
  Result<> outcome = fill(source, *target, request);
  const std::string handle = format("/proc/self/fd/{}", target->get());
  if (outcome && is_nameless &&
      linkat(AT_FDCWD, handle.c_str(), AT_FDCWD, draft.c_str(), AT_SYMLINK_FOLLOW) != 0) {
    outcome = refuse(errno);
  }
  if (outcome && rename(draft.c_str(), path.c_str()) != 0) outcome = refuse(errno);
  if (!outcome) unlink(draft.c_str());
  return outcome;
}

}  // namespace bulkhead::node::inline keeper
