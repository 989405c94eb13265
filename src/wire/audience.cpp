#include "wire/audience.h"

#include <algorithm>

#include "wire/codec.h"

namespace bulkhead::inline wire {
namespace {

constexpr size_t kKeptBytes = size_t{16} << 10;
constexpr size_t kKeptPieces = 256;
constexpr size_t kLongestBacklog = size_t{4} << 20;
constexpr size_t kMostViewers = 16;
constexpr std::chrono::seconds kLastPatience(1);

}  // namespace

void Audience::add(Fd socket) {
  if (viewers_.size() >= kMostViewers) return;
  Channel& viewer = viewers_.emplace_back(std::move(socket));
  for (const TaskOutput& piece : latest_) viewer.queue(encode(StepControl{piece}));
}

void Audience::show(uint32_t task, bool is_error, std::string_view bytes) {
  for (Channel& viewer : viewers_)
    viewer.queue(encode(StepControl{TaskOutput{task, is_error, std::string(bytes)}}));
  bytes.remove_prefix(bytes.size() - std::min(bytes.size(), kKeptBytes));
  latest_bytes_ += bytes.size();
  latest_.push_back({task, is_error, std::string(bytes)});
  while (latest_bytes_ > kKeptBytes || latest_.size() > kKeptPieces) {
    latest_bytes_ -= latest_.front().bytes.size();
    latest_.pop_front();
  }
}

void Audience::watch(PollSet& set) {
  viewers_.remove_if([](Channel& viewer) {
    // A viewer says nothing on this socket, so it is readable only when the viewer has gone.
    pollfd gone{viewer.fd(), POLLIN, 0};
    return poll(&gone, 1, 0) > 0 || !viewer.flush() || viewer.unsent_bytes() > kLongestBacklog;
  });
  for (const Channel& viewer : viewers_)
    set.add(viewer.fd(), POLLIN | (viewer.unsent_bytes() > 0 ? POLLOUT : 0), [] {});
}

void Audience::dismiss() {
  const Instant deadline = SteadyClock::now() + kLastPatience;
  for (Channel& viewer : viewers_) viewer.flush_until(deadline);
  viewers_.clear();
}

}  // namespace bulkhead::inline wire
