#include "node/ledger/ledger.h"

#include <algorithm>
#include <cmath>

namespace bulkhead::node::inline ledger {
namespace {

constexpr int64_t kNoticeable = 1 << 20;
constexpr int64_t kSettleSeconds = 10;  // the kernel frees much of a job's memory after its end
constexpr int64_t kDyingCgroupBytes = 32 << 10;
constexpr int64_t kSlackSeconds = 60;
// Of the host's system time: with this much, no other program can explain a lone job's growth.
constexpr int64_t kAlonePercent = 90;
constexpr int64_t kUnknownPercent = 50;  // it neither convicts nor clears
// With less of the host's system time, programs outside jobs are the likelier cause.
constexpr int64_t kBystanderPercent = 10;
// A job that saw this share of a suspect's growth is as good a suspect, so neither is "likely".
constexpr int64_t kRivalPercent = 75;
constexpr size_t kMostEpisodes = 128;
constexpr size_t kMostJobsInEpisode = 64;
constexpr size_t kMostPoints = 512;
constexpr size_t kMostSuspects = 10;
// Large allocations bypass the caches, and only root may list them.
constexpr const char* kUnlisted = "(no listed cache)";

int64_t total(const CacheSizes& sizes) {
  int64_t sum = 0;
  for (const auto& [name, bytes] : sizes) sum += bytes;
  return sum;
}

// Takes up to `wanted` from one entry, and returns what it could not.
int64_t draw(CacheSizes& sizes, const std::string& name, int64_t wanted) {
  const auto entry = sizes.find(name);
  if (entry == sizes.end()) return wanted;
  const int64_t taken = std::min(wanted, entry->second);
  if ((entry->second -= taken) == 0) sizes.erase(entry);
  return wanted - taken;
}

int64_t jobs_percent_between(const KernelSample& before, const KernelSample& after) {
  const int64_t host = after.host_system_us - before.host_system_us;
  const int64_t jobs = after.jobs_system_us - before.jobs_system_us;
  return host <= 0 ? kUnknownPercent : 100 * std::clamp<int64_t>(jobs, 0, host) / host;
}

void book_changes(Ledger& ledger, const CacheSizes& now, int64_t jobs_percent) {
  Episode grown{.jobs = ledger.window, .jobs_percent = jobs_percent};
  CacheSizes changes = now;
  for (const auto& [name, bytes] : ledger.caches) changes[name] -= bytes;
  for (const auto& [name, change] : changes) {
    if (change > 0) {
      if (const int64_t growth = draw(ledger.slack, name, change)) grown.caches[name] = growth;
      continue;
    }
    // What was taken last is given back first.
    int64_t freed = -change;
    for (auto episode = ledger.episodes.rbegin(); episode != ledger.episodes.rend(); ++episode)
      freed = draw(episode->caches, name, freed);
    if (freed > 0) ledger.slack[name] += freed;
  }
  ledger.episodes.push_back(std::move(grown));
  std::erase_if(ledger.episodes, [](const Episode& episode) { return episode.caches.empty(); });
}

void bound_episodes(std::vector<Episode>& episodes) {
  if (episodes.size() > kMostEpisodes) {
    // The smallest joins the nearest one of its kind, so that the large keep their own suspects.
    const auto smallest = std::ranges::min_element(
        episodes, {}, [](const Episode& each) { return total(each.caches); });
    Episode merged = std::move(*smallest);
    episodes.erase(smallest);
    Episode* host = nullptr;
    for (Episode& other : episodes) {
      if (other.jobs.empty() != merged.jobs.empty()) continue;
      if (host == nullptr || total(other.caches) < total(host->caches)) host = &other;
    }
    if (host != nullptr) {
      for (const auto& [name, bytes] : merged.caches) host->caches[name] += bytes;
      host->jobs.merge(merged.jobs);
      host->jobs_percent = std::min(host->jobs_percent, merged.jobs_percent);
    }
  }
  for (Episode& episode : episodes) {
    while (episode.jobs.size() > kMostJobsInEpisode) episode.jobs.erase(episode.jobs.begin());
  }
}

void forget_innocent_jobs(Ledger& ledger) {
  std::erase_if(ledger.window, [&](const std::string& id) { return ledger.jobs[id].end != 0; });
  std::erase_if(ledger.jobs, [&](const auto& entry) {
    return entry.second.end != 0 &&
           std::ranges::none_of(ledger.episodes, [&](const Episode& episode) {
             return episode.jobs.contains(entry.first);
           });
  });
}

void record_point(Ledger& ledger) {
  const KernelSample& sample = ledger.latest;
  std::vector<LedgerPoint>& history = ledger.history;
  if (!history.empty() && sample.time < history.back().time + 2) return;
  const LedgerSummary summary = ledger.summarise();
  const LedgerPoint point{sample.time,  sample.unreclaimable, summary.lazy,
                          summary.lost, sample.dying_cgroups, std::ssize(ledger.window)};
  if (!history.empty() && sample.time < history.back().time + 600 &&
      std::abs(point.unreclaimable - history.back().unreclaimable) < kNoticeable &&
      std::abs(point.lost - history.back().lost) < kNoticeable) {
    return;
  }
  history.push_back(point);
  if (history.size() <= kMostPoints) return;
  // The older half keeps every other point, so the history reaches ever further back.
  size_t index = 0;
  std::erase_if(history,
                [&](const LedgerPoint&) { return ++index < kMostPoints / 2 && index % 2 == 0; });
}

// A job that saw more of the growth is likelier, and of two that saw as much, the shorter.
std::vector<Suspect> rank(const Ledger& ledger, const std::vector<const Episode*>& episodes) {
  std::map<std::string, Suspect> by_job;
  for (const Episode* episode : episodes) {
    const int64_t bytes = total(episode->caches);
    for (const std::string& id : episode->jobs) {
      const auto job = ledger.jobs.find(id);
      if (job == ledger.jobs.end()) continue;
      Suspect& suspect = by_job.try_emplace(id, Suspect{id, job->second}).first->second;
      suspect.bytes += bytes;
      if (episode->jobs.size() == 1 && episode->jobs_percent >= kAlonePercent)
        suspect.bytes_alone += bytes;
      if (episode->jobs_percent < kBystanderPercent) suspect.bytes_as_bystander += bytes;
      suspect.overlapping_jobs = std::max(suspect.overlapping_jobs, std::ssize(episode->jobs) - 1);
    }
  }
  std::vector<Suspect> suspects;
  for (auto& [id, suspect] : by_job) suspects.push_back(std::move(suspect));
  const auto score = [&](const Suspect& suspect) {
    const int64_t end = suspect.details.end != 0 ? suspect.details.end : ledger.latest.time + 1;
    const auto seconds = static_cast<double>(std::max<int64_t>(0, end - suspect.details.start) + 2);
    return static_cast<double>(suspect.bytes + suspect.bytes_alone) / std::pow(seconds, 0.1);
  };
  std::ranges::stable_sort(suspects, std::greater(), score);
  return suspects;
}

void state_confidence(std::vector<Suspect>& suspects, int64_t least_loss) {
  for (Suspect& suspect : suspects) {
    const bool stands_out =
        suspect.bytes_as_bystander < suspect.bytes / 2 &&
        std::ranges::all_of(suspects, [&](const Suspect& other) {
          return &other == &suspect || other.bytes < suspect.bytes * kRivalPercent / 100;
        });
    const bool was_alone = suspect.bytes_alone >= std::max(least_loss, suspect.bytes / 2);
    suspect.confidence = was_alone ? "certain" : stands_out ? "likely" : "possible";
  }
}

}  // namespace

void Ledger::job_started(const std::string& id, LedgerJob job) {
  jobs[id] = std::move(job);
  window.insert(id);
}

void Ledger::job_ended(const std::string& id, int64_t now) {
  const auto job = jobs.find(id);
  if (job != jobs.end() && job->second.end == 0) job->second.end = now;
}

void Ledger::observe(const KernelSample& sample, const std::function<CacheSizes()>& read_caches) {
  const bool is_first = latest.time == 0;
  if (window.empty() && sample.time / kSlackSeconds != latest.time / kSlackSeconds) slack.clear();
  const int64_t jobs_percent = jobs_percent_between(latest, sample);
  latest = sample;
  if (is_first || std::abs(sample.unreclaimable - level) >= kNoticeable) {
    CacheSizes now = read_caches();
    const int64_t listed = total(now);
    now[kUnlisted] = sample.unreclaimable - listed;
    if (!is_first) book_changes(*this, now, jobs_percent);
    bound_episodes(episodes);
    caches = std::move(now);
    level = sample.unreclaimable;
  }
  forget_innocent_jobs(*this);
  record_point(*this);
}

int64_t Ledger::grown_under_jobs() const {
  int64_t bytes = 0;
  for (const Episode& episode : episodes) bytes += episode.jobs.empty() ? 0 : total(episode.caches);
  return bytes;
}

LedgerSummary Ledger::summarise() const {
  const int64_t grown = grown_under_jobs();
  std::vector<const Episode*> open;
  for (const Episode& episode : episodes) {
    if (grown >= least_loss && !episode.jobs.empty()) open.push_back(&episode);
  }
  const std::vector<Suspect> ranked = rank(*this, open);
  LedgerSummary summary;
  std::vector<const Episode*> settled;
  int64_t beside_running_jobs = 0;
  for (const Episode* episode : open) {
    const auto took_part = [&](const Suspect& suspect) {
      return episode->jobs.contains(suspect.job);
    };
    const auto still_runs = [&](const Suspect& s) { return s.details.end == 0 && took_part(s); };
    const auto prime = std::ranges::find_if(ranked, took_part);
    if (prime == ranked.end() || still_runs(*prime)) continue;
    if (latest.time < prime->details.end + kSettleSeconds) continue;
    settled.push_back(episode);
    for (const auto& [name, bytes] : episode->caches) summary.lost_by_cache[name] += bytes;
    if (std::ranges::any_of(ranked, still_runs)) beside_running_jobs += total(episode->caches);
  }
  const int64_t dying = latest.dying_cgroups * kDyingCgroupBytes;
  summary.lost =
      total(summary.lost_by_cache) - dying - std::min(beside_running_jobs, latest.charged_to_jobs);
  if (summary.lost < least_loss) summary = {};
  summary.lazy = latest.reclaimable + std::max(dying, grown - summary.lost);
  if (summary.lost == 0) return summary;
  std::erase_if(summary.lost_by_cache,
                [&](auto& entry) { return entry.second < summary.lost / 50; });
  summary.suspects = rank(*this, settled);
  std::erase_if(summary.suspects, [&](const Suspect& s) { return s.bytes < summary.lost / 20; });
  summary.suspects.resize(std::min(summary.suspects.size(), kMostSuspects));
  state_confidence(summary.suspects, least_loss / 2);
  return summary;
}

}  // namespace bulkhead::node::inline ledger
