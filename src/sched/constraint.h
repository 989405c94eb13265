#pragma once

#include <functional>
#include <optional>
#include <string_view>

namespace bulkhead {

// Evaluates features joined by "&" (or ",") and "|", with parentheses, from left to right as Slurm
// does. `has` is asked about every feature. Nothing if the text is malformed; an empty one holds.
std::optional<bool> satisfies(std::string_view constraint,
                              const std::function<bool(std::string_view)>& has);

}  // namespace bulkhead
