#include "control/store/write_ahead_log.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <system_error>

#include "base/fd.h"
#include "base/files.h"
#include "base/text.h"
#include "control/store/store_file.h"

namespace bulkhead::control::inline store {
namespace {

constexpr size_t kLogHeaderBytes = 32;

std::string ballast_of(const std::string& store) { return parent_of(store) + "/ballast"; }

// Without its header, a log is empty. One with another name has been moved away, and is left alone.
void reuse_ballast(const std::string& store) {
  const Result<Fd> ballast = open_file(ballast_of(store), O_WRONLY);
  struct stat status {};
  if (!ballast || fstat(ballast->get(), &status) != 0 || status.st_nlink != 1) return;
  if (write_all(ballast->get(), std::string(kLogHeaderBytes, '\0')) && fsync(ballast->get()) == 0 &&
      link(ballast_of(store).c_str(), log_of(store).c_str()) == 0) {
    (void)sync_path(parent_of(store), store);
  }
}

// A host that was cut off may still have a write on its way, and that goes to the old file. On a
// full disk, lock_log() has to do alone.
void move_to_a_new_file(const std::string& log) {
  const std::string draft = log + ".new";
  unlink(draft.c_str());
  std::error_code failure;
  if (std::filesystem::copy_file(log, draft, failure) && sync_path(draft, log) &&
      rename(draft.c_str(), log.c_str()) == 0) {
    (void)sync_path(parent_of(log), log);
  }
  unlink(draft.c_str());
}

}  // namespace

void prepare_log(const StoreAddress& store) {
  if (!exists(log_of(store.text()))) return reuse_ballast(store.text());
  if (store.kind() == StoreKind::kSharedFile) move_to_a_new_file(log_of(store.text()));
}

Result<> reserve_log(const std::string& store, uint64_t bytes) {
  const std::string log = log_of(store);
  const std::string ballast = ballast_of(store);
  if (!is_same_file(log, ballast)) {
    unlink(ballast.c_str());
    if (link(log.c_str(), ballast.c_str()) != 0 && errno == ENOSPC)
      return system_failure(ENOSPC, ballast);
  }
  BH_LET(const Fd file, open_file(log, O_RDWR));
  const off_t size = lseek(file.get(), 0, SEEK_END);
  const auto missing = static_cast<off_t>(bytes) - size;
  const int code = missing > 0 ? posix_fallocate(file.get(), size, missing) : 0;
  return code == 0 ? Result<>() : system_failure(code, log);
}

// A client of NFS that has lost its locks fails only the writes to files that it had locked. The
// lock is of SQLite's own descriptor, because a process's lock ends when any connection closes.
Result<> lock_log(const std::string& store) {
  const std::string log = log_of(store);
  const flock first_byte{.l_type = F_RDLCK, .l_len = 1};
  const Result<std::string> target = real_path(log);
  for (const std::string& name : list_directory("/proc/self/fd")) {
    std::error_code failure;
    if (!target || std::filesystem::read_symlink("/proc/self/fd/" + name, failure) != *target)
      continue;
    if (fcntl(parse_number<int>(name).value_or(-1), F_OFD_SETLK, &first_byte) != 0 &&
        errno != EBADF)
      return fail_errno("cannot lock {}", log);
  }
  return {};
}

}  // namespace bulkhead::control::inline store
