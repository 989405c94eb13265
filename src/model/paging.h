#pragma once

#include "model/replies.h"

namespace bulkhead {

// Keeps a page of a listing near a megabyte, whatever its jobs hold.
class PageBudget {
 public:
  // False once the page is full.
  bool spend(const JobView& view) {
    const JobSpec& spec = *view.job.spec;
    spent_ +=
        kPerRecord + spec.submit_line.size() + spec.quoted_submit_line.size() + spec.comment.size();
    for (const std::string& argument : spec.arguments) spent_ += argument.size();
    for (const Step& step : view.steps) spent_ += kPerRecord + step.submit_line.size();
    return spent_ < kPage;
  }

 private:
  static constexpr size_t kPerRecord = 1024;
  static constexpr size_t kPage = size_t{1} << 20;
  size_t spent_ = 0;
};

}  // namespace bulkhead
