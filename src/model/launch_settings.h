// What only the commands and the nodes read. The controller stores it and passes it on.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/kept_options.h"

namespace bulkhead::inline model {

struct LaunchSettings {
  std::string distribution;        // --distribution, as Slurm spells it
  bool login_environment = false;  // start from what the user's login shell sets
  uint32_t login_seconds = 0;      // how long that shell may take; 0: the default
  KeptOptions kept;
  std::string tres_binding;  // --tres-bind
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
  std::vector<std::string> hosts;  // for an arbitrary distribution: each task's node
  uint32_t first_node = 0;         // --relative: the job's nodes before this one are left out
  bool whole = false;              // all CPUs of its nodes, even with a count for each task
  // From the controller, as --cpu-bind spells them: the site's binding, which is automatic if it
  // names no type, and what that falls back on.
  std::string site_binding;
  std::string fallback_binding;
};

}  // namespace bulkhead::inline model
