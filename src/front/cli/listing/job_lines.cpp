#include "front/cli/listing/job_lines.h"

namespace bulkhead::front::inline cli {

void CellStore::add_cell(std::string_view text) {
  texts_ += text;
  ends_.push_back(texts_.size());
}

// A job that ends during the listing can come twice, and the later record is the newer.
std::vector<uint32_t> CellStore::rows() const {
  std::vector<RowsOfJob> jobs = jobs_;
  if (!std::ranges::is_sorted(jobs, {}, &RowsOfJob::id))
    std::ranges::stable_sort(jobs, {}, &RowsOfJob::id);
  std::vector<uint32_t> rows;
  rows.reserve(rows_);
  for (size_t i = 0; i < jobs.size(); ++i) {
    if (i + 1 < jobs.size() && jobs[i + 1].id == jobs[i].id) continue;
    for (uint32_t row = jobs[i].first; row < jobs[i].end; ++row) rows.push_back(row);
  }
  return rows;
}

std::string_view CellStore::cell(uint32_t row, size_t column) const {
  const size_t place = row * columns_ + column;
  return {texts_.data() + ends_[place], ends_[place + 1] - ends_[place]};
}

}  // namespace bulkhead::front::inline cli
