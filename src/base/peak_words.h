// How a sentence about an ending names the memory that was used.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace bulkhead::inline base {

// ", having used up to 5 MB of memory". A keeper knows only its own node's.
std::string describe_peak(uint64_t bytes, bool is_one_of_several_nodes);
// Puts the figures of all nodes in the place of one node's.
void restate_peak(std::string& sentence, std::optional<uint64_t> sum, std::optional<uint64_t> most);

}  // namespace bulkhead::inline base
