#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"

namespace bulkhead::inline base {

// Owns a file descriptor. Everything here opens with O_CLOEXEC.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(other.release()) {}
  Fd& operator=(Fd&& other) noexcept {
    reset(other.release());
    return *this;
  }
  ~Fd() { reset(); }

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  int release() { return std::exchange(fd_, -1); }
  void reset(int fd = -1);

 private:
  int fd_ = -1;
};

struct Pipe {
  Fd read_end;
  Fd write_end;
};

Result<Fd> open_file(const std::string& path, int flags, unsigned mode = 0600);
Result<Pipe> make_pipe();
Result<Fd> duplicate(int fd);
void set_nonblocking(int fd);

// Waits for room if the descriptor does not block.
Result<> write_all(int fd, std::string_view bytes);
// Reads to the end. More than `limit` bytes is an error with the code EFBIG.
Result<std::string> read_all(int fd, size_t limit);

// Closes every descriptor above 2 that is not listed.
void close_all_except(std::vector<int> kept);
// Opens /dev/null on any of 0, 1 and 2 that is closed, so that no other file takes its place.
void ensure_standard_streams();

}  // namespace bulkhead::inline base
