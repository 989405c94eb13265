// squeue's table of jobs that came folded (JobView::alike). What like jobs share is worked out and
// laid out once, so that a long queue costs little more than its ids.
#pragma once

#include <string_view>
#include <vector>

#include "front/cli/listing/fields.h"

namespace bulkhead::front::inline cli {

// Whether an AlikeJob says enough for these columns and sort keys.
bool can_fold(const Table<api::JobRow>& table, std::string_view order);
// Prints the rows and the jobs under them, as sort_rows() and Table::line() would.
void print_folded(const Table<api::JobRow>& table, const std::vector<api::JobRow>& rows,
                  std::string_view order);

}  // namespace bulkhead::front::inline cli
