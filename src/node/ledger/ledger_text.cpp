#include "node/ledger/ledger_text.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/clock.h"
#include "base/format.h"
#include "base/text.h"
#include "base/units.h"

namespace bulkhead::node::inline ledger {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KernelSample, time, unreclaimable, reclaimable, dying_cgroups,
                                   charged_to_jobs)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LedgerJob, name, user, start, end)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Episode, caches, jobs, jobs_percent)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LedgerPoint, time, unreclaimable, lazy, lost, dying_cgroups,
                                   jobs)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Suspect, job, details, bytes, bytes_alone, overlapping_jobs,
                                   confidence)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Ledger, boot, least_loss, latest, level, caches,
                                                slack, episodes, jobs, window, history)

namespace {

constexpr size_t kPointsShown = 20;

std::string dump(const nlohmann::json& value, int indent) {
  return value.dump(indent, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

std::vector<std::pair<std::string, int64_t>> largest_first(const CacheSizes& sizes) {
  std::vector<std::pair<std::string, int64_t>> sorted(sizes.begin(), sizes.end());
  std::ranges::sort(sorted, [](auto& a, auto& b) { return a.second > b.second; });
  return sorted;
}

std::string history_table(const std::vector<LedgerPoint>& history) {
  const auto row = [](auto... cells) {
    return format("  {:19} {:>13} {:>9} {:>9} {:>12} {:>5}\n", cells...);
  };
  std::string text = row("TIME", "UNRECLAIMABLE", "LAZY", "LOST", "DEAD_CGROUPS", "JOBS");
  const size_t shown = std::min(history.size(), kPointsShown);
  for (size_t i = 0; i < shown; ++i) {
    const LedgerPoint& point = history[shown == 1 ? 0 : i * (history.size() - 1) / (shown - 1)];
    text += row(format_timestamp(point.time), describe_bytes(point.unreclaimable),
                describe_bytes(point.lazy), describe_bytes(point.lost), point.dying_cgroups,
                point.jobs);
  }
  return text;
}

}  // namespace

std::string save_ledger(const Ledger& ledger) { return dump(ledger, -1); }

std::optional<Ledger> restore_ledger(const std::string& text) {
  try {
    return nlohmann::json::parse(text).get<Ledger>();
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
}

std::string ledger_report(const std::string& node, const Ledger& ledger, bool is_withheld) {
  const LedgerSummary summary = ledger.summarise();
  std::string text = format(
      "Kernel memory of node {} at {}\n"
      "  unreclaimable slab  {}\n"
      "  lazy                {} (reclaimable slab, {} dead cgroups, and recent growth)\n"
      "  lost                {}\n",
      node, format_timestamp(ledger.latest.time), describe_bytes(ledger.latest.unreclaimable),
      describe_bytes(summary.lazy), ledger.latest.dying_cgroups,
      summary.lost == 0
          ? "none"
          : describe_bytes(summary.lost) + (is_withheld ? ", withheld from jobs" : ""));
  if (summary.lost != 0) {
    text += "\nSlab caches that grew\n";
    for (const auto& [name, bytes] : largest_first(summary.lost_by_cache))
      text += format("  {:24} {:>9}\n", name, describe_bytes(bytes));
    const auto row = [](auto... cells) {
      return format("  {:10} {:10} {:16.16} {:>9} {:>9} {:>8}  {}\n", cells...);
    };
    text += "\nJobs that they grew under\n" +
            row("JOB", "USER", "NAME", "GREW", "ALONE", "OVERLAP", "CONFIDENCE");
    for (const Suspect& suspect : summary.suspects) {
      text += row(suspect.job, printable(suspect.details.user), printable(suspect.details.name),
                  describe_bytes(suspect.bytes), describe_bytes(suspect.bytes_alone),
                  suspect.overlapping_jobs, suspect.confidence);
    }
  }
  return text + "\nOver time\n" + history_table(ledger.history);
}

std::string ledger_json(const std::string& node, const Ledger& ledger) {
  const LedgerSummary summary = ledger.summarise();
  return dump({{"node", node},
               {"time", ledger.latest.time},
               {"unreclaimable_bytes", ledger.latest.unreclaimable},
               {"lazy_bytes", summary.lazy},
               {"lost_bytes", summary.lost},
               {"dying_cgroups", ledger.latest.dying_cgroups},
               {"caches", summary.lost_by_cache},
               {"suspects", summary.suspects},
               {"history", ledger.history}},
              2);
}

std::string describe_loss(const LedgerSummary& summary) {
  std::string text = describe_bytes(summary.lost) + " of kernel memory lost";
  if (summary.lost_by_cache.empty() || summary.suspects.empty()) return text;
  return format("{} ({}; job {}, {})", text, largest_first(summary.lost_by_cache).front().first,
                summary.suspects.front().job, summary.suspects.front().confidence);
}

}  // namespace bulkhead::node::inline ledger
