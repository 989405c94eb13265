// Lists of host names such as "gpu[08-11],login,r[1-2]n[1-4]".
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace bulkhead::inline base {

inline constexpr size_t kMostHosts = 1'000'000;
inline constexpr size_t kLongestHostName = 255;

// In the order written. More than kMostHosts names are refused before any is made.
Result<std::vector<std::string>> expand_hostlist(std::string_view text);
// Folds neighbours that differ only in their last number, and keeps the order.
std::string fold_hostlist(const std::vector<std::string>& names);
// By prefix, then by number: n2 comes before n10.
void sort_hosts(std::vector<std::string>& names);

}  // namespace bulkhead::inline base
