// Finds the node's devices without ever waiting for their driver, and watches that they stay.
#pragma once

#include <optional>
#include <string>

#include "io/event_loop.h"
#include "node/hardware/device_match.h"
#include "wire/node_messages.h"

namespace bulkhead::node::inline agent {

class DeviceSurvey {
 public:
  explicit DeviceSurvey(EventLoop& loop) : loop_(loop), timer_(loop) {}

  // `on_result` comes when the devices are known, which is before this returns unless NVML has to
  // be asked, and again whenever the fault changes or NVML answers after all.
  void start(const Welcome& site, Callback on_result);

  bool is_done() const { return is_done_; }
  const DeviceMatch& match() const { return match_; }
  const NodeDevices& devices() const { return match_.devices; }
  const std::string& fault() const { return match_.fault; }

 private:
  void survey();
  void read_probe();
  void end_probe(Result<FoundGpus> found);
  void conclude();
  bool has_all_gpus() const;  // or had, before a loss

  EventLoop& loop_;
  std::optional<NodeGres> gres_;
  bool asks_nvml_ = false;
  Callback on_result_;
  bool is_done_ = false;
  std::optional<Result<FoundGpus>> by_nvml_;
  std::string loss_;       // of a GPU that NVML once had
  Instant next_question_;  // while nothing is missing
  DeviceMatch match_;
  std::chrono::seconds pause_{0};
  Timer timer_;
  std::optional<GpuProbe> probe_;  // kept until the next, when its program can be reaped
  std::optional<Watch> watch_;     // while it is awaited
};

}  // namespace bulkhead::node::inline agent
