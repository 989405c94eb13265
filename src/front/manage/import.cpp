#include "front/manage/import.h"

#include "base/files.h"
#include "base/run_program.h"

namespace bulkhead {

Result<int> run_import(const SiteOptions& options, const std::string& accounts,
                       const std::vector<std::string>& jobs) {
  if (accounts.empty() && jobs.empty()) return fail("import needs --accounts FILE or --jobs FILE");
  if (!options.waived.empty()) return fail("import starts nothing: give --waive to the controller");
  // A faulty file leaves no directory behind.
  if (!options.conf.empty() && !exists(state_to_manage(options.state)))
    BH_TRY(load_config(options.conf));
  BH_LET(const StatePaths paths, prepare_state(options.state));
  std::string conf = options.conf.empty() ? daemons_configuration(paths) : options.conf;
  if (conf.empty()) {
    BH_LET(const Site described, prepare_site(options));
    conf = described.conf;
  }
  std::vector<std::string> command{program_directory() + "/bulkhead-import", paths.root, conf,
                                   accounts};
  command.insert(command.end(), jobs.begin(), jobs.end());
  return Failure(replace_process(command));
}

}  // namespace bulkhead
