#include "base/fd.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "base/files.h"
#include "base/text.h"

namespace bulkhead::inline base {

void Fd::reset(int fd) {
  if (fd_ >= 0) close(fd_);
  fd_ = fd;
}

Result<Fd> open_file(const std::string& path, int flags, unsigned mode) {
  Fd fd(open(path.c_str(), flags | O_CLOEXEC | O_NOCTTY, mode));
  if (!fd) return fail_errno("cannot open {}", path);
  return fd;
}

Result<Pipe> make_pipe() {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return fail_errno("cannot make a pipe");
  return Pipe{Fd(ends[0]), Fd(ends[1])};
}

Result<Fd> duplicate(int fd) {
  Fd copy(fcntl(fd, F_DUPFD_CLOEXEC, 3));
  if (!copy) return fail_errno("cannot copy a descriptor");
  return copy;
}

void set_nonblocking(int fd) { fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK); }

Result<> write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(fd, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(written);
    } else if (errno == EAGAIN) {
      pollfd room{fd, POLLOUT, 0};
      poll(&room, 1, -1);
    } else if (errno != EINTR) {
      return fail_errno("cannot write");
    }
  }
  return {};
}

Result<std::string> read_all(int fd, size_t limit) {
  std::string text;
  char block[4096];
  while (true) {
    const ssize_t count = read(fd, block, sizeof block);
    if (count == 0) return text;
    if (count < 0 && errno != EINTR) return fail_errno("cannot read");
    if (count > 0) text.append(block, count);
    if (text.size() > limit) return system_failure(EFBIG, format("over {} bytes", limit));
  }
}

void close_all_except(std::vector<int> kept) {
  std::sort(kept.begin(), kept.end());
  bool closed = true;
  unsigned next = 3;
  for (const int fd : kept) {
    if (fd < static_cast<int>(next)) continue;
    if (fd > static_cast<int>(next)) closed &= syscall(SYS_close_range, next, fd - 1, 0) == 0;
    next = fd + 1;
  }
  if (syscall(SYS_close_range, next, ~0U, 0) == 0 && closed) return;
  for (const std::string& name : list_directory("/proc/self/fd")) {
    const int fd = parse_number<int>(name).value_or(0);
    if (fd > 2 && !std::binary_search(kept.begin(), kept.end(), fd)) close(fd);
  }
}

void ensure_standard_streams() {
  for (int fd = 0; fd <= 2; ++fd) {
    if (fcntl(fd, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }
}

}  // namespace bulkhead::inline base
