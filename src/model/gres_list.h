#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "model/resources.h"

namespace bulkhead::inline model {

// "gpu:a100:2,gres/scratch:4G,widget". A count may end in K, M, G or T, for powers of 1024.
std::optional<std::vector<Counted>> parse_gres_list(std::string_view text);

}  // namespace bulkhead::inline model
