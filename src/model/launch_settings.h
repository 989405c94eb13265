// What only the commands and the nodes read. The controller stores it and passes it on.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace bulkhead {

struct LaunchSettings {
  std::string distribution;        // --distribution, as Slurm spells it
  bool login_environment = false;  // start from what the user's login shell sets
  bool operator==(const LaunchSettings&) const = default;
};

// The site's programs around jobs and tasks. Empty: none.
struct SiteScripts {
  std::vector<std::string> prologs;  // paths, which may have wildcards
  std::vector<std::string> epilogs;
  std::string task_prolog;
  std::string task_epilog;
  std::string srun_prolog;
  std::string srun_epilog;
  uint32_t prolog_seconds = 0;  // 0: no time limit
  uint32_t epilog_seconds = 0;
};

// How srun wants its step placed, beyond its Resources.
struct StepLayout {
  std::string distribution;
};

}  // namespace bulkhead
