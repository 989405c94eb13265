#pragma once

#include <optional>
#include <string_view>
#include <vector>

namespace bulkhead::inline base {

// The known word that `typed` is most likely a misspelling of, whatever the letter case.
std::optional<std::string_view> closest_word(std::string_view typed,
                                             const std::vector<std::string_view>& known);

}  // namespace bulkhead::inline base
