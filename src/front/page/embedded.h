// The files of page/files and Chart.js, which are built into the program.
#pragma once

#include <string_view>

namespace bulkhead::front::inline page {

// Empty if there is none of that name.
std::string_view page_file(std::string_view name);

}  // namespace bulkhead::front::inline page
