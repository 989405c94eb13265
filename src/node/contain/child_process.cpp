#include "node/contain/child_process.h"

#include <unistd.h>

namespace bulkhead::node::inline contain {

ChildProcess::ChildProcess(const std::function<std::string()>& work)
    : ChildProcess(Streaming(), [&](int output) { (void)write_all(output, work()); }) {}

ChildProcess::ChildProcess(Streaming /*tag*/, const std::function<void(int)>& work) {
  auto pipe = make_pipe();
  const pid_t pid = pipe ? fork() : -1;
  if (pid < 0) return;
  if (pid == 0) {
    close_all_except({pipe->write_end.get()});
    work(pipe->write_end.get());
    _exit(0);
  }
  pid_ = pid;
  result_ = std::move(pipe->read_end);
  set_nonblocking(result_.get());
}

std::optional<std::string> ChildProcess::poll() {
  char block[4096];
  while (result_) {
    const ssize_t count = read(result_.get(), block, sizeof block);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) return std::nullopt;
    if (count <= 0) result_.reset();
    if (count > 0) received_.append(block, count);
  }
  return received_;
}

std::optional<std::string> ChildProcess::await(Instant deadline) {
  while (!poll() && SteadyClock::now() < deadline) {
    pollfd output{fd(), POLLIN, 0};
    ::poll(&output, 1, milliseconds_until(deadline));
  }
  return poll();
}

std::string ChildProcess::take_lines() {
  poll();
  std::string lines = received_.substr(0, received_.rfind('\n') + 1);
  received_.erase(0, lines.size());
  return lines;
}

bool start_child(std::optional<ChildProcess>& slot, const std::function<std::string()>& work) {
  if (slot.emplace(work).pid() == 0) slot.reset();
  return slot.has_value();
}

void watch_for_result(PollSet& set, std::optional<ChildProcess>& slot,
                      std::function<void(const std::string&)> take) {
  if (!slot) return;
  set.add(slot->fd(), POLLIN, [&slot, take = std::move(take)] {
    const auto result = slot->poll();
    if (!result) return;
    slot.reset();
    take(*result);
  });
}

}  // namespace bulkhead::node::inline contain
