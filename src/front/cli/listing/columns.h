// Slurm's three ways to write a format, read into one kind of column.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace bulkhead::front::inline cli {

inline constexpr size_t kWidestColumn = 65535;

struct Column {
  std::string field;  // a letter or a name, as written
  size_t width = 0;   // 0: as wide as each value
  bool right_aligned = false;
  bool fits_content = false;  // "%#N": the command sets the width from its rows
  std::string suffix;
};

struct ColumnFormat {
  std::string prefix;
  std::vector<Column> columns;
};

// -o of squeue and sinfo: "[%.10i] %j".
Result<ColumnFormat> parse_letter_format(std::string_view text);
// -O of squeue and sinfo: "JobID:.10|,Name".
Result<ColumnFormat> parse_named_format(std::string_view text);
// -o of sacct and sstat: "JobID%-20,State".
Result<ColumnFormat> parse_account_format(std::string_view text);

// For a column of such a format. One without a width gets `width`, and a negative one aligns left.
Column spaced_column(Column column, int width);

// Appends the text made printable and fitted to the column, then the suffix. With `mark_cut`, a
// text that is too long ends in "+".
void append_cell(std::string& line, const Column& column, std::string_view text, bool mark_cut);

// Four to a line, as --helpformat prints them.
std::string name_grid(const std::vector<std::string>& names);

struct SortKey {
  std::string field;
  bool descending = false;
};

// "P,-t,+i"
std::vector<SortKey> parse_sort_keys(std::string_view text);

}  // namespace bulkhead::front::inline cli
