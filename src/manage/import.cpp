#include "manage/import.h"

#include "base/environment.h"
#include "base/files.h"
#include "manage/children.h"

namespace bulkhead {
namespace {

constexpr const char* kSlurmsConf = "/etc/slurm/slurm.conf";

// The one that `bulkhead controller` would take, since it says where the store is.
Result<std::string> controllers_configuration(const SiteOptions& options, const StatePaths& paths) {
  const std::string last = last_configuration(paths);
  if (!last.empty() && last != paths.file("slurm.conf")) return last;
  const bool has_system_conf = paths.root == kSystemState && exists(kSlurmsConf);
  const std::string named = get_variable("SLURM_CONF").value_or(has_system_conf ? kSlurmsConf : "");
  if (!named.empty()) return named;
  BH_LET(const Site described, prepare_site(options));
  return described.conf;
}

}  // namespace

Result<int> run_import(const SiteOptions& options, const std::string& accounts,
                       const std::vector<std::string>& jobs) {
  if (accounts.empty() && jobs.empty()) return fail("import needs --accounts FILE or --jobs FILE");
  if (!options.waived.empty()) return fail("import starts nothing: give --waive to the controller");
  // A faulty file leaves no directory behind.
  if (!options.conf.empty()) BH_TRY(load_config(options.conf));
  BH_LET(const StatePaths paths, prepare_state(options.state));
  std::string conf = options.conf;
  if (conf.empty()) {
    BH_LET(conf, controllers_configuration(options, paths));
  }
  std::vector<std::string> command{program_directory() + "/bulkhead-import", paths.root, conf,
                                   accounts};
  command.insert(command.end(), jobs.begin(), jobs.end());
  return Failure(replace_process(command));
}

}  // namespace bulkhead
