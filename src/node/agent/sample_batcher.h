// Passes the keepers' samples on, all of a node's in one message every few seconds.
#pragma once

#include <functional>
#include <map>
#include <utility>

#include "io/event_loop.h"
#include "wire/node_messages.h"

namespace bulkhead::node::inline agent {

class SampleBatcher {
 public:
  SampleBatcher(EventLoop& loop, std::function<void(UseSamples)> send)
      : send_(std::move(send)), pause_(loop) {}

  void take(const UseSample& sample) {
    held_[sample.job] = sample;
    if (!is_pausing_) send_held();
  }

 private:
  // Shorter than a keeper's, so that the samples of a node's only job never wait.
  static constexpr std::chrono::seconds kPauseBetweenSamples{3};

  void send_held() {
    is_pausing_ = !held_.empty();
    if (!is_pausing_) return;
    UseSamples message;
    for (const auto& [job, sample] : std::exchange(held_, {})) message.samples.push_back(sample);
    send_(std::move(message));
    pause_.after(kPauseBetweenSamples, [this] { send_held(); });
  }

  std::function<void(UseSamples)> send_;
  std::map<JobId, UseSample> held_;
  Timer pause_;
  bool is_pausing_ = false;
};

}  // namespace bulkhead::node::inline agent
