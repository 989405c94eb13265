// bulkhead report
#pragma once

#include "api/views/job_report.h"
#include "api/views/styled_text.h"

namespace bulkhead::api::inline views {

TextLines report_lines(const JobReport& report, const Look& look);

}  // namespace bulkhead::api::inline views
