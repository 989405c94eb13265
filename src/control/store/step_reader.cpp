#include "control/store/step_reader.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "control/store/records.h"
#include "control/store/schema.h"
#include "model/paging.h"

namespace bulkhead::control::inline store {
namespace {

constexpr int64_t kFirstSteps = 16;
// A server sends all that was asked for, however few rows are taken.
constexpr int64_t kStepsPerTrip = 1000;
constexpr const char* kSelectSteps =
    "SELECT * FROM steps WHERE attempt = ? AND step >= ? ORDER BY step LIMIT ?";

}  // namespace

Result<> read_first_steps(Database& database, std::span<JobView> views) {
  std::vector<int64_t> keys;
  for (const JobView& view : views) keys.push_back(row_key(attempt_of(view.job)));
  const std::vector<std::pair<size_t, size_t>> runs = runs_in(keys, 1);
  struct Reading {
    int64_t rows_left = 0;
    size_t reached = 0;  // the first view that may lack steps
  };
  std::vector<Reading> readings;
  readings.reserve(runs.size());
  for (const auto& [first, end] : runs) {
    Reading& reading = readings.emplace_back();
    reading = {kFirstSteps * static_cast<int64_t>(end - first), first};
    BH_TRY(database.queue(
        "SELECT * FROM steps WHERE attempt BETWEEN ? AND ? ORDER BY attempt, step LIMIT ?",
        {keys[first], keys[end - 1], reading.rows_left}, [&keys, &reading, views](const Row& row) {
          --reading.rows_left;
          const int64_t key = row.number(0);
          while (keys[reading.reached] < key) ++reading.reached;
          if (keys[reading.reached] == key) views[reading.reached].steps.push_back(step_in(row));
          return true;
        }));
  }
  BH_TRY(database.flush());
  // Some job had more than its share.
  for (size_t run = 0; run < runs.size(); ++run) {
    if (readings[run].rows_left > 0) continue;
    for (size_t i = readings[run].reached; i < runs[run].second; ++i) {
      if (std::ssize(views[i].steps) >= kFirstSteps) continue;
      views[i].steps.clear();
      BH_TRY(database.queue(kSelectSteps, {keys[i], -1, kFirstSteps},
                            collect(views[i].steps, step_in)));
    }
  }
  return database.flush();
}

Result<std::optional<StepId>> read_further_steps(Database& database, JobView& view) {
  const bool may_have_more = std::ssize(view.steps) >= kFirstSteps;
  const std::optional<StepId> next = cut_steps(view, std::nullopt);
  if (next || !may_have_more) return next;
  return read_steps_from(database, view, view.steps.back().id + 1);
}

Result<std::optional<StepId>> read_steps_from(Database& database, JobView& view, StepId first) {
  StepBudget budget;
  for (const Step& step : view.steps) budget.admits(step);
  std::optional<StepId> next;
  for (int64_t rows = kStepsPerTrip; rows == kStepsPerTrip && !next;) {
    rows = 0;
    BH_TRY(database.run(kSelectSteps, {row_key(attempt_of(view.job)), first, kStepsPerTrip},
                        [&](const Row& row) {
                          ++rows;
                          Step step = step_in(row);
                          first = step.id + 1;
                          if (!budget.admits(step)) next = step.id;
                          if (!next) view.steps.push_back(std::move(step));
                          return !next;
                        }));
  }
  return next;
}

}  // namespace bulkhead::control::inline store
