// bulkhead report --html
#pragma once

#include <string>

namespace bulkhead::front::inline page {

// Prints the page of a job or an array, with all that it needs inside. Returns the exit status.
int run_report_page(const std::string& state, const std::string& job);

}  // namespace bulkhead::front::inline page
