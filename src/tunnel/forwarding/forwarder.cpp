#include "tunnel/forwarding/forwarder.h"

#include <algorithm>

#include "wire/bulk_heap.h"
#include "wire/codec.h"

namespace bulkhead::tunnel::inline forwarding {
namespace {

constexpr std::chrono::seconds kForwarderTick(1);
// In ticks. A silent connection is given up, since the command end can make another.
constexpr uint32_t kShortestSilence = 3;
constexpr uint32_t kUsualSilence = 20;
constexpr uint32_t kBeatsPerSilence = 4;                 // so that one late beat does not end it
constexpr size_t kForwarderBacklog = size_t{256} << 10;  // beyond it, the sender is not read

}  // namespace

Forwarder::Forwarder(EventLoop& loop, Side side, Link& near, Link& far, const OpenTunnel& opening,
                     Callback on_end)
    : side_(side),
      near_(near),
      far_(far),
      on_end_(std::move(on_end)),
      timer_(loop),
      longest_silence_(
          opening.patience_seconds == 0
              ? kUsualSilence
              : std::clamp(opening.patience_seconds, kShortestSilence, kUsualSilence)) {
  keep_heap_for_streams();
  near_.start([this](const Frame& frame) { pass(near_, far_, frame); }, [this] { lose_near(); });
  far_.start(
      [this](const Frame& frame) {
        if (near_is_there_) pass(far_, near_, frame);
      },
      [this] { lose_far("the connection to its agent was closed"); });
  timer_.after(kForwarderTick, [this] { tick(); });
}

void Forwarder::pass(Link& from, Link& to, const Frame& frame) {
  if (frame.payload.empty()) return;
  to.send(frame.payload);
  if (to.unsent_bytes() < kForwarderBacklog) return;
  from.pause_reading();
  far_is_paused_ |= &from == &far_;
  to.when_drained([this, &from] {
    far_is_paused_ &= &from != &far_;
    from.resume_reading();
  });
}

void Forwarder::tick() {
  const bool is_heard = far_.take_sign_of_life() || far_is_paused_;
  silence_ = is_heard && near_is_there_ ? 0 : silence_ + 1;
  if (silence_ >= longest_silence_) return lose_far("its agent does not answer");
  const uint32_t ticks_per_beat = std::max(1U, longest_silence_ / kBeatsPerSilence);
  if (++ticks_ % ticks_per_beat == 0 && far_.unsent_bytes() == 0) far_.send("");
  timer_.after(kForwarderTick, [this] { tick(); });
}

// The other agent closes first, since a close from here might reset the connection unread.
void Forwarder::lose_near() {
  if (side_ == Side::kNode) return end();
  near_is_there_ = false;
  far_.send(encode(TunnelMessage{Farewell{}}));
  far_.resume_reading();
}

void Forwarder::lose_far(std::string why) {
  if (side_ == Side::kNode || !near_is_there_) return end();
  timer_.cancel();
  near_.start([](const Frame&) {}, [this] { end(); });
  far_.start([](const Frame&) {}, [] {});
  near_.send(encode(TunnelMessage{Refusal{RefusalKind::kUnavailable, std::move(why)}}));
  near_.when_drained([this] { end(); });
}

void Forwarder::end() {
  const Callback on_end = std::move(on_end_);
  on_end();
}

}  // namespace bulkhead::tunnel::inline forwarding
