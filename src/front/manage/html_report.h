#pragma once

#include <string>

#include "base/result.h"

namespace bulkhead {

// `bulkhead report --html`. Without a file, the page goes to standard output.
Result<int> run_html_report(const std::string& state, std::string job, std::string file);

}  // namespace bulkhead
