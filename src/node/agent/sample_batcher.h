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

  void take(const UseSample& sample);

 private:
  void send_held();

  std::function<void(UseSamples)> send_;
  std::map<JobId, UseSample> held_;
  Timer pause_;
  bool is_pausing_ = false;
};

}  // namespace bulkhead::node::inline agent
