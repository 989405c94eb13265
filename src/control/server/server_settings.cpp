#include "control/server/server_settings.h"

#include <unistd.h>

#include "base/files.h"
#include "control/server/candidacy.h"
#include "wire/site_programs.h"

namespace bulkhead::control::inline server {

Result<ServerSettings> ServerSettings::read(const ConfigSource& source, const StatePaths& paths) {
  BH_LET(LoadedConfig config, load_config(source.path));
  BH_TRY(check_startable(config, source.waived));
  fit_to_directory(config.cluster.membership, paths);
  FetchedFiles files;
  if (config.cluster.membership.controllers.empty()) {
    anchor_programs(config.cluster.scripts, config.cluster.node_life, parent_of(source.path));
  } else {
    files = copy_for_agents(config, parent_of(source.path));
  }
  ServerSettings settings{std::make_shared<const ClusterConfig>(std::move(config.cluster))};
  settings.nodes = std::make_shared<const NodeDirectory>(settings.cluster, std::move(files));
  if (!settings.cluster->upkeep.submit_script.empty()) {
    BH_LET(settings.filter, SubmitFilter::load(*settings.cluster));
  }
  return settings;
}

bool ServerSettings::trusts(const Asked& asked) const {
  const std::string& slurm_user = membership().slurm_user;
  return asked.caller.uid == 0 || asked.caller.uid == geteuid() ||
         (!slurm_user.empty() && asked.facts.user_name == slurm_user);
}

}  // namespace bulkhead::control::inline server
