#include "front/manage/store_commands.h"

#include "api/session/session.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/progress.h"
#include "base/text.h"
#include "base/time_spec.h"
#include "front/console/console.h"
#include "front/manage/children.h"

namespace bulkhead::front::inline manage {
namespace {

Failure become_store_tool(std::vector<std::string> arguments) {
  return Failure(become_own_program("bulkhead-controller", std::move(arguments)));
}

Result<Site> prepare_daemons_site(SiteOptions options) {
  if (options.conf.empty()) options.conf = daemons_configuration({state_to_manage(options.state)});
  return prepare_site(options);
}

}  // namespace

Result<int> run_purge(const SiteOptions& options, const std::string& before,
                      const std::string& archive) {
  const auto time = parse_time_spec(before, unix_now(), true);
  if (!time) return fail("--before={}: expected a time, such as 2026-01-31 or now-90days", before);
  const StatePaths paths{state_to_manage(options.state)};
  // Not by prepare_site, because a purge should neither make a state directory nor change one.
  return become_store_tool(
      {"--purge", paths.root, paths.last_configuration(), std::to_string(*time), archive});
}

Result<int> run_backup(const std::string& state, const std::string& file) {
  BH_LET(const std::string here, current_directory());
  const std::string path = resolve_path(here, file);
  api::Session session(state_to_ask(state));
  const ProgressLine progress("The controller is writing and verifying " + path);
  const api::Answer<Changed> made = session.ask<Changed>(UpkeepRequest{BackUp{path}});
  if (!made) {
    print_refusal("", made.error());
    return 1;
  }
  print(printable(format("The controller has written and verified {}.", path)) + "\n");
  return 0;
}

Result<int> run_copy_store(const SiteOptions& options, const std::string& file) {
  BH_LET(const Site site, prepare_daemons_site(options));
  return become_store_tool(
      {"--copy", site.paths.root, site.conf, file.empty() ? site.paths.database() : file});
}

Result<int> run_accept_loss(const SiteOptions& options) {
  BH_LET(const Site site, prepare_daemons_site(options));
  return become_store_tool({"--accept", site.paths.root, site.conf});
}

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
  return Failure(become_own_program("bulkhead-import", {paths.root, conf, accounts}, jobs));
}

}  // namespace bulkhead::front::inline manage
