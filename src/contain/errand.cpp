#include "contain/errand.h"

#include <unistd.h>

namespace bulkhead {

Errand::Errand(const std::function<std::string()>& work) {
  auto pipe = make_pipe();
  const pid_t pid = pipe ? fork() : -1;
  if (pid < 0) return;
  if (pid == 0) {
    close_all_except({pipe->write_end.get()});
    _exit(write_all(pipe->write_end.get(), work()) ? 0 : 1);
  }
  pid_ = pid;
  result_ = std::move(pipe->read_end);
  set_nonblocking(result_.get());
}

std::optional<std::string> Errand::poll() {
  char block[4096];
  while (result_) {
    const ssize_t count = read(result_.get(), block, sizeof block);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) return std::nullopt;
    if (count <= 0) result_.reset();
    if (count > 0) received_.append(block, count);
  }
  return received_;
}

}  // namespace bulkhead
