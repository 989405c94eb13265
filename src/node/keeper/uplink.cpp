#include "node/keeper/uplink.h"

#include "wire/codec.h"
#include "wire/unix_socket.h"

namespace bulkhead::node::inline keeper {

void Uplink::watch(PollSet& set, const Handler& handler) {
  if (SteadyClock::now() >= next_try()) reconnect();
  if (!channel_) return;
  set.add(channel_->fd(), POLLIN | (is_sending() ? POLLOUT : 0),
          [this, &handler] { receive(handler); });
}

void Uplink::receive(const Handler& handler) {
  const bool open = channel_->fill();
  while (auto frame = channel_->take()) {
    auto message = decode<ToKeeper>(frame->payload);
    if (!message) continue;
    const auto* order = std::get_if<Order>(&message->body);
    const auto* done = order != nullptr ? std::get_if<Acknowledge>(&order->body) : nullptr;
    if (done == nullptr) {
      handler(*message, std::move(frame->descriptors));
    } else if (done->step) {
      steps_.erase(*done->step);
    } else {
      exit_record_.reset();
    }
  }
  if (!open) channel_.reset();
}

void Uplink::reconnect() {
  constexpr std::chrono::milliseconds kRetryPause(200);
  next_try_ = SteadyClock::now() + kRetryPause;
  auto socket = connect_to(path_);
  if (!socket) return;
  channel_.emplace(std::move(*socket));
  send({KeeperHello{attempt_}});
  for (const auto& [id, step] : steps_) send({step});
  if (lingering_) send({*lingering_});
  if (exit_record_) send({*exit_record_});
}

void Uplink::send(const FromKeeper& message) {
  if (!channel_) return;
  channel_->queue(encode(message));
  channel_->flush();
}

void Uplink::answer(uint64_t client, const Reply& reply) {
  send({ClientReply{client, encode(reply)}});
}

void Uplink::report(StepEnded step) {
  const StepId id = step.step;
  send({steps_[id] = std::move(step)});
}

void Uplink::report(AttemptEnded record) {
  steps_.clear();
  send({exit_record_.emplace(std::move(record))});
}

void Uplink::report(Lingering held) { send({lingering_.emplace(std::move(held))}); }

}  // namespace bulkhead::node::inline keeper
