// fmt behind its light header. format.cpp holds the one copy of the heavy part.
#pragma once

#include <fmt/core.h>

#include <string>

namespace bulkhead::inline base {

std::string format_erased(fmt::string_view pattern, fmt::format_args arguments);

template <class... Args>
std::string format(fmt::format_string<Args...> pattern, Args&&... arguments) {
  return format_erased(pattern, fmt::make_format_args(arguments...));
}

}  // namespace bulkhead::inline base
