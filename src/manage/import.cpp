#include "manage/import.h"

#include "base/files.h"
#include "manage/children.h"

namespace bulkhead {

Result<int> run_import(const SiteOptions& options, const std::string& accounts,
                       const std::vector<std::string>& jobs) {
  if (accounts.empty() && jobs.empty()) return fail("import needs --accounts FILE or --jobs FILE");
  BH_LET(const Site site, prepare_site(options));
  std::vector<std::string> command{program_directory() + "/bulkhead-import", site.paths.root,
                                   site.conf, accounts};
  command.insert(command.end(), jobs.begin(), jobs.end());
  return Failure(replace_process(command));
}

}  // namespace bulkhead
