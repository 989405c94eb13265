// The output of "sacct --parsable" or "--parsable2", with its header: lines, cells and values.
// A spreadsheet may have saved it with commas, semicolons or tabs, and with quotes.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"
#include "model/resources.h"

namespace bulkhead::tools::inline sim {

struct SacctCell {
  std::string_view name;
  std::string_view text;  // empty if there is no such column, or sacct knew no value
};

class SacctTable {
 public:
  using Names = std::initializer_list<std::string_view>;
  enum class Line : uint8_t { kNothing, kHeader, kRow };

  // sacct does not quote. A line with too many separators is refused if more than one field can
  // hold them, unless they are to be taken for a part of the job's name.
  explicit SacctTable(bool blames_name = false) : blames_name_(blames_name) {}

  // A row's cells last as long as `line`, and until the next call.
  Result<Line> take(std::string_view line);
  bool has(Names names) const;
  // The first of these that has a value in the row.
  SacctCell cell(Names names) const;
  // As it stands, for what a user has written.
  std::string_view text(std::string_view name) const;

 private:
  std::optional<size_t> column_of(std::string_view name) const;
  Result<> take_header(std::string_view line);
  Result<> split_row(std::string_view line);
  Result<> check_is_no_rounded_step() const;

  bool blames_name_;
  std::string header_;
  char separator_ = '|';
  size_t width_ = 0;
  std::vector<std::vector<std::pair<std::string, size_t>>> columns_;  // by the name's length
  std::vector<size_t> free_text_;
  std::vector<std::string> unquoted_;
  std::vector<std::string_view> row_;
};

Failure unreadable(const SacctCell& cell, std::string_view expected);
// sacct writes 2K for 2048 where a count is large.
Result<uint32_t> read_count(const SacctCell& cell);
// 0 if there is none.
Result<int64_t> read_time(const SacctCell& cell);
// [D-][HH:]MM:SS, or a plain count of `unit` seconds.
Result<int64_t> read_duration(const SacctCell& cell, int64_t unit);
// "cpu=4,mem=8G,node=2,gres/gpu=2,gres/gpu:a100=2,license/matlab=1": totals, for the whole job.
Result<> read_tres(const SacctCell& cell, uint32_t nodes, Resources& request);

// Of "cpu=4,mem=2G". Empty if it is not listed.
std::string_view tres_amount(std::string_view list, std::string_view name);

}  // namespace bulkhead::tools::inline sim
