#include "node/agent/sample_batcher.h"

namespace bulkhead::node::inline agent {
namespace {

// Shorter than a keeper's, so that the samples of a node's only job never wait.
constexpr std::chrono::seconds kPauseBetweenSamples(3);

}  // namespace

void SampleBatcher::take(const UseSample& sample) {
  held_[sample.job] = sample;
  if (!is_pausing_) send_held();
}

void SampleBatcher::send_held() {
  is_pausing_ = !held_.empty();
  if (!is_pausing_) return;
  UseSamples message;
  for (const auto& [job, sample] : std::exchange(held_, {})) message.samples.push_back(sample);
  send_(std::move(message));
  pause_.after(kPauseBetweenSamples, [this] { send_held(); });
}

}  // namespace bulkhead::node::inline agent
