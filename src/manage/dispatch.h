// Which function each subcommand of `bulkhead` calls.
#pragma once

#include <string>
#include <vector>

#include "manage/host_daemons.h"
#include "manage/run.h"
#include "manage/site.h"

namespace bulkhead {

struct Arguments {
  SiteOptions site;
  RunOptions run;
  AgentChoices agent;
  std::string node;
  std::string job;
  std::string file;
  std::vector<std::string> job_files;
  std::string before;
  std::string archive;
  bool json = false;
  bool keep_jobs = false;
  bool enable = false;
  bool disable = false;
  std::vector<std::string> command;  // after "--"
};

// Returns the exit status.
Result<int> dispatch_subcommand(const std::string& name, const Arguments& arguments);

}  // namespace bulkhead
