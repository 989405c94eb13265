// The subcommands that ask about one job.
#pragma once

#include <string>

#include "base/result.h"

namespace bulkhead::front::inline manage {

// `bulkhead report`: from the cluster, or where there is none, from the records of the Slurm
// plugin.
Result<int> run_report_here(const std::string& state, const std::string& job, bool json);

// `state` is the cluster's state directory.
Result<int> run_why(const std::string& state, const std::string& job);

// `bulkhead report --html`. Without a file, the page goes to standard output.
Result<int> run_html_report(const std::string& state, std::string job, std::string file);

}  // namespace bulkhead::front::inline manage
