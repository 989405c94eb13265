// bulkhead report
#pragma once

#include <string>

#include "api/views/styled_text.h"
#include "base/result.h"

namespace bulkhead {

struct JobReport;

TextLines report_lines(const JobReport& report, const Look& look);
// `state` is the cluster's state directory.
Result<int> run_report(const std::string& state, const std::string& job, bool json);

}  // namespace bulkhead
