#include "control/server/samples.h"

namespace bulkhead::control::inline server {
namespace {

// Several of a keeper's periods: a late sample leaves no gap, and a silent node's figures soon go.
constexpr std::chrono::seconds kSampleLife(30);

}  // namespace

void Samples::take(const std::string& node, const UseSample& sample, Instant now) {
  by_attempt_[{sample.job, sample.attempt}][node] = {sample, now};
  if (now < next_sweep_) return;
  next_sweep_ = now + kSampleLife;
  for (auto& [attempt, nodes] : by_attempt_)
    std::erase_if(nodes, [&](const auto& each) { return now > each.second.arrival + kSampleLife; });
  std::erase_if(by_attempt_, [](const auto& each) { return each.second.empty(); });
}

void Samples::go_over(Batch& batch, Instant now) {
  for (const Job& job : batch.changes.jobs) {
    if (job.end_time != 0) by_attempt_.erase(attempt_of(job));
  }
  for (Effect& effect : batch.effects) {
    if (auto* question = std::get_if<AskStore>(&effect)) fill(question->live_part, now);
    auto* sent = std::get_if<SendReply>(&effect);
    if (auto* page = sent != nullptr ? std::get_if<JobPage>(&sent->reply) : nullptr)
      fill(*page, now);
  }
}

void Samples::fill(JobPage& page, Instant now) const {
  for (JobView& view : page.jobs) {
    if (!view.sample) continue;
    if (const std::optional<UseSample> sample = of_job(view.job, now)) {
      *view.sample = *sample;
    } else {
      view.sample.reset();
    }
  }
}

std::optional<UseSample> Samples::of_job(const Job& job, Instant now) const {
  const auto nodes = by_attempt_.find(attempt_of(job));
  if (nodes == by_attempt_.end()) return std::nullopt;
  std::optional<UseSample> all;
  for (const auto& [node, kept] : nodes->second) {
    if (now > kept.arrival + kSampleLife) continue;
    if (all) {
      add_node(*all, kept.sample);
    } else {
      all = kept.sample;
    }
  }
  return all;
}

}  // namespace bulkhead::control::inline server
