// A table of jobs that come one at a time, and are printed in order once all have come. It keeps
// only their cells.
#pragma once

#include <algorithm>
#include <deque>
#include <string>
#include <vector>

#include "front/cli/listing/table.h"

namespace bulkhead::front::inline cli {

// The cells of a table, row after row.
class CellStore {
 public:
  explicit CellStore(size_t columns) : columns_(columns) {}

  // The rows that follow are this job's. They replace any that it had.
  void begin_job(JobId id) { jobs_.push_back({id, rows_, rows_}); }
  void add_cell(std::string_view text);
  void end_row() { jobs_.back().end = ++rows_; }

  // In order of their jobs' ids.
  std::vector<uint32_t> rows() const;
  std::string_view cell(uint32_t row, size_t column) const;

 private:
  struct RowsOfJob {
    JobId id;
    uint32_t first;
    uint32_t end;
  };

  size_t columns_;
  uint32_t rows_ = 0;
  std::vector<RowsOfJob> jobs_;
  std::string texts_;
  std::deque<size_t> ends_{0};
};

template <class Row>
class JobLines {
 public:
  JobLines(Table<Row> table, RowSorter<Row> sorter)
      : table_(std::move(table)), sorter_(std::move(sorter)), cells_(table_.fields.size()) {}

  void begin_job(JobId id) { cells_.begin_job(id); }
  void add(const Row& row) {
    sorter_.add(row);
    for (const Field<Row>* field : table_.fields) cells_.add_cell(field->get(row).text);
    cells_.end_row();
  }

  // Sorts the rows and fits the columns. False if there are none.
  bool finish() {
    rows_ = cells_.rows();
    sorter_.sort(rows_);
    table_.fit_to(rows_, [&](uint32_t row, size_t column) { return cells_.cell(row, column); });
    return !rows_.empty();
  }
  std::string header() const { return table_.header(); }

  void print_rows() const {
    constexpr size_t kPrintedAtOnce = size_t{64} << 10;
    std::string text;
    for (const uint32_t row : rows_) {
      table_.append_line(text, [&](size_t column) { return cells_.cell(row, column); });
      if (text.size() < kPrintedAtOnce) continue;
      print(text);
      text.clear();
    }
    print(text);
  }

 private:
  Table<Row> table_;
  RowSorter<Row> sorter_;
  CellStore cells_;
  std::vector<uint32_t> rows_;
};

}  // namespace bulkhead::front::inline cli
