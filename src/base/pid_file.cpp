#include "base/pid_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <thread>

#include "base/clock.h"

namespace bulkhead::inline base {

Result<Fd> claim_pid_file(const std::string& path) {
  BH_LET(Fd file, open_file(path, O_RDWR | O_CREAT, 0644));
  // A daemon that was killed a moment ago may still be on its way out.
  const Instant give_up = SteadyClock::now() + std::chrono::seconds(1);
  const flock whole{.l_type = F_WRLCK};
  while (fcntl(file.get(), F_SETLK, &whole) != 0) {
    if (errno != EAGAIN && errno != EACCES) return fail_errno("cannot lock {}", path);
    if (SteadyClock::now() > give_up)
      return fail("already running: another process holds {}", path);
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  // Written over the old text, so that it needs no new block on a full disk.
  const std::string text = format("{}\n", getpid());
  if (!write_all(file.get(), text) || ftruncate(file.get(), text.size()) != 0) {
    return fail_errno("cannot write {}", path);
  }
  return file;
}

std::optional<int> pid_file_holder(const std::string& path) {
  const auto file = open_file(path, O_RDONLY);
  flock probe{.l_type = F_RDLCK};
  if (!file || fcntl(file->get(), F_GETLK, &probe) != 0 || probe.l_type == F_UNLCK) {
    return std::nullopt;
  }
  return probe.l_pid;
}

}  // namespace bulkhead::inline base
