// Keeps a page of a listing well within a frame, whatever its jobs hold.
#pragma once

#include <cstddef>
#include <optional>

#include "model/replies.h"

namespace bulkhead::inline model {

// About the memory that it takes, and no less than its encoding.
size_t weight_of(const Job& job);
size_t weight_of(const Step& step);
size_t weight_of(const Reservation& reservation);
size_t weight_of(const AccountEntry& entry);

// A page ends with the job that takes it past a megabyte.
class PageBudget {
 public:
  // False once the page is full.
  bool spend(const JobView& view);
  void spend(const SpecPattern& pattern);

 private:
  size_t spent_ = 0;
};

// The steps of one job on one page. Cursor::next_step leads to the rest.
class StepBudget {
 public:
  // False if the step has to wait for the next page.
  bool admits(const Step& step);

 private:
  size_t spent_ = 0;
};

// Leaves the steps from `first` on that fit on a page, and returns the next.
std::optional<StepId> cut_steps(JobView& view, std::optional<StepId> first);

}  // namespace bulkhead::inline model
