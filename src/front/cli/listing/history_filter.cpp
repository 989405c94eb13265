#include "front/cli/listing/history_filter.h"

#include <algorithm>

#include "base/units.h"
#include "front/cli/listing/queries.h"
#include "model/het_job.h"

namespace bulkhead::front::inline cli {
namespace {

constexpr std::string_view kFlagNames[] = {"SchedSubmit", "SchedMain", "SchedBackfill",
                                           "StartReceived"};

template <class Words>
bool has_word(const Words& words, std::string_view wanted) {
  return std::ranges::any_of(
      words, [&](std::string_view word) { return equals_ignoring_case(word, wanted); });
}

// "4" or "4-16".
Result<HistoryFilter::Range> read_range(const CommandLine& line, std::string_view name) {
  const std::optional<std::string> text = line.value(name);
  if (!text) return {};
  const size_t dash = text->find('-');
  const auto least = parse_scaled(text->substr(0, dash), UINT32_MAX);
  const auto most =
      dash == std::string::npos ? least : parse_scaled(text->substr(dash + 1), UINT32_MAX);
  if (!least || !most || *least > *most)
    return fail("Invalid --{} \"{}\": expected COUNT or MIN-MAX", name, *text);
  return HistoryFilter::Range{*least, *most};
}

Result<std::optional<uint32_t>> read_limit(const CommandLine& line, std::string_view name) {
  const std::optional<std::string> text = line.value(name);
  if (!text) return std::nullopt;
  const std::optional<uint32_t> minutes = parse_minutes(*text);
  if (!minutes) return fail("Invalid time limit for --{}: {}", name, *text);
  return minutes;
}

}  // namespace

bool HistoryFilter::passes(const api::JobRow& row) const {
  const auto is_constraint = [&](const std::string& part) {
    return row.request().constraint.find(part) != std::string::npos;
  };
  const auto is_set = [&](const std::string& flag) { return has_word(row.start_flags(), flag); };
  return cpus.holds(row.cpu_count()) && nodes.holds(row.node_count()) &&
         minutes.holds(row.time_limit()) && std::ranges::all_of(constraints, is_constraint) &&
         (flags.empty() || std::ranges::any_of(flags, is_set)) &&
         (reasons.empty() || has_word(reasons, row.reason()));
}

Result<HistoryFilter> read_history_filter(const CommandLine& line) {
  HistoryFilter filter{.constraints = line.list("constraints"),
                       .flags = line.list("flags"),
                       .reasons = line.list("reason")};
  for (const std::string& flag : filter.flags) {
    if (!has_word(kFlagNames, flag)) return fail("Invalid job flag: {}", flag);
  }
  BH_LET(filter.cpus, read_range(line, "ncpus"));
  BH_LET(filter.nodes, read_range(line, "nnodes"));
  BH_LET(const auto least, read_limit(line, "timelimit-min"));
  BH_LET(const auto most, read_limit(line, "timelimit-max"));
  // Alone, the least is the one limit that is wanted.
  filter.minutes = {least.value_or(0), most.value_or(least.value_or(kNoTimeLimit))};
  return filter;
}

void truncate_record(JobView& view, UnixTime since, UnixTime until) {
  Job& job = view.job;
  if (job.run && job.run->start_time > until) job.run.reset();
  if (job.end_time == 0 || job.end_time > until) {
    job.state = job.run ? JobState::kRunning : JobState::kPending;
    job.end_time = until;
    job.outcome.reset();
  }
  if (job.run) {
    Run& run = *job.run;
    run.start_time = std::min(std::max(run.start_time, since), job.end_time);
    if (run.suspend_time > job.end_time) run.suspend_time = 0;
  }
  std::erase_if(view.steps, [&](const Step& step) {
    return step.start_time > until || (step.end_time != 0 && step.end_time < since);
  });
  for (Step& step : view.steps) {
    step.start_time = std::max(step.start_time, since);
    if (step.end_time != 0 && step.end_time <= until) continue;
    step.end_time = until;
    step.outcome.reset();
  }
}

Result<> choose_components(api::Session& session, std::string_view whole,
                           std::vector<JobSelector>& jobs) {
  if (whole == "no" || whole == "n") {
    for (JobSelector& job : jobs) job.component = job.component.value_or(0);
    return {};
  }
  if (!whole.empty() && whole != "yes" && whole != "y")
    return fail("Invalid --whole-hetjob value \"{}\"; expected yes or no", whole);
  if (jobs.empty()) return {};
  return reported(session.for_each_page(ListHistory{.filter = {.jobs = jobs}}, [&](JobPage& page) {
    for (const JobView& view : page.jobs) {
      if (is_het(view.job)) jobs.push_back({leader_of(view.job)});
    }
  }));
}

}  // namespace bulkhead::front::inline cli
