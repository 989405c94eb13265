#include "control/store/step_reader.h"

#include <utility>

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
  for (JobView& view : views) {
    BH_TRY(database.queue(kSelectSteps, {row_key(attempt_of(view.job)), -1, kFirstSteps},
                          collect(view.steps, step_in)));
  }
  return database.flush();
}

Result<std::optional<StepId>> read_further_steps(Database& database, JobView& view) {
  const bool may_have_more = std::ssize(view.steps) == kFirstSteps;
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
