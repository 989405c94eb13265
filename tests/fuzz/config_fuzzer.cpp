// The input is a slurm.conf.
#include "base/text.h"
#include "config/load.h"
#include "input.h"

namespace bulkhead {

void fuzz(std::string_view input) {
  // An include could name any file of the machine, or one that blocks its reader.
  if (to_lower(input).find("include") != std::string::npos || expands_slowly(input)) return;
  const std::string path = as_file(input);
  const Result<LoadedConfig> config = load_config(path);
  if (!config) {
    require(config.error().message.starts_with(path), "a refusal names the file");
    return;
  }
  for (const KeyUse& use : config->keys) {
    require(use.support == KeySupport::kHonoured || !use.reason.empty(),
            "a key that is not honoured has a reason");
  }
  (void)check_startable(*config, {});
}

}  // namespace bulkhead
