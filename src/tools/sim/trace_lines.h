#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace bulkhead::tools::inline sim {

inline constexpr size_t kLongestTraceLine = size_t{1} << 20;

// Streams the lines that are not blank from a plain or gzip file, without a byte order
// mark. They are trimmed, but for tabs, which may set off empty cells. LF, CRLF and CR all end a
// line. An error from `take` gets "path:line: " before it.
Result<> for_each_trace_line(const std::string& path,
                             const std::function<Result<>(std::string_view)>& take);

// A piece of a file as an error message may show it.
std::string quote_field(std::string_view text);

}  // namespace bulkhead::tools::inline sim
