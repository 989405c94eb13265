// The subcommands of `bulkhead` and their options.
#pragma once

#include <string>
#include <tl/expected.hpp>
#include <vector>

#include "front/manage/host_daemons.h"
#include "front/manage/run.h"
#include "front/manage/site.h"

namespace bulkhead::front::inline manage {

// A subcommand that needs libraries which `bulkhead` should not load. It reads its own options.
struct OwnProgram {
  const char* subcommand;
  const char* program;
  const char* purpose;
};

inline constexpr OwnProgram kOwnPrograms[] = {
    {"top", "bulkhead-top", "Watch the nodes, the queue and the jobs nearest their limits"},
    {"web", "bulkhead-web", "Serve the web page, the REST interface and metrics"},
    {"simulate", "bulkhead-simulator", "Replay a trace of jobs on virtual nodes"},
};

struct Arguments {
  std::string subcommand;
  SiteOptions site;
  RunOptions run;
  AgentChoices agent;
  std::string node;
  std::string job;
  std::string file;
  std::vector<std::string> job_files;
  std::string before;
  std::string archive;
  std::string html;  // "true", or the FILE of --html=FILE
  bool json = false;
  bool keep_jobs = false;
  bool enable = false;
  bool disable = false;
  std::vector<std::string> command;  // after "--"
};

// The error is an exit status: help or a complaint has been printed.
tl::expected<Arguments, int> parse_arguments(int argc, char** argv);

}  // namespace bulkhead::front::inline manage
