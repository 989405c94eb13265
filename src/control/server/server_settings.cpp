#include "control/server/server_settings.h"

#include <algorithm>

#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/service_manager.h"
#include "base/users.h"
#include "config/load.h"
#include "control/server/candidacy.h"
#include "io/log.h"
#include "wire/site_programs.h"

namespace bulkhead::control::inline server {
namespace {

constexpr size_t kMostProgramBytes = size_t{16} << 20;  // of all together

// A program may exist only on hosts that have their own files, so no fault stops the controller.
// What cannot run here becomes an empty file that cannot run either: a pattern must not pass over
// it.
FetchedFile copy_program(const std::string& name, const std::string& path, mode_t mode,
                         size_t& room) {
  if (!S_ISREG(mode) || (mode & 0111) == 0) return {name, "", S_IRUSR};
  Result<std::string> text = read_file(path, room);
  if (!text) {
    log(Severity::kWarning, "hosts that fetch their configuration cannot run {}: {}", name,
        text.error().message);
    return {name, "", S_IRUSR};
  }
  room -= text->size();
  return {name, std::move(*text), S_IRWXU};
}

// `directory` is that of slurm.conf.
FetchedFiles copy_for_agents(const LoadedConfig& config, const std::string& directory) {
  FetchedFiles files;
  for (const auto& [name, text] : config.copies) files.configuration.push_back({name, text});
  SiteScripts scripts = config.cluster.scripts;
  NodeLife life = config.cluster.node_life;
  const size_t prefix = resolve_path(directory, "").size();
  std::map<std::string, FetchedFile> copies;
  size_t room = kMostProgramBytes;
  for (const RelativeProgram& program : relative_programs(scripts, life)) {
    const std::vector<std::string> paths =
        program.is_pattern() ? files_matching(program.below(directory))
                             : std::vector{resolve_path(directory, *program.path)};
    for (const std::string& path : paths) {
      struct stat status {};
      if (stat(path.c_str(), &status) != 0 && errno == ENOENT) continue;
      const std::string name = name_of_copy(path.substr(prefix));
      if (!copies.contains(name)) copies[name] = copy_program(name, path, status.st_mode, room);
      // Root's programs may hold secrets.
      if (program.is_run_by_users && copies[name].mode == S_IRWXU) copies[name].mode = 0755;
    }
  }
  for (auto& [name, copy] : copies) files.programs.push_back(std::move(copy));
  return files;
}

// Adds what only the controller knows to the values that "scontrol show config" prints.
void describe_places(ClusterConfig& cluster, const StatePaths& paths) {
  const auto set = [&](const std::string& key, std::string value) {
    std::erase_if(cluster.settings, [&](const Setting& old) { return old.key == key; });
    cluster.settings.push_back({.key = key, .value = std::move(value), .is_implied = true});
  };
  const auto has = [&](std::string_view key) {
    return std::ranges::any_of(
        cluster.settings, [&](const Setting& old) { return old.key == key && !old.is_implied; });
  };
  set("SlurmctldLogFile", logs_to_journal() ? "(null)" : paths.file("controller.log"));
  set("SlurmctldPidFile", paths.controller_pid());
  set("SlurmdLogFile", logs_to_journal() ? "(null)" : paths.file("agent-%n.log"));
  set("SlurmdPidFile", paths.agent_pid("%n"));
  set("SlurmdSpoolDir", paths.spool("%n"));
  if (!has("StateSaveLocation")) set("StateSaveLocation", parent_of(paths.database()));
  if (!cluster.membership.controllers.empty()) return;
  if (!has("SlurmctldHost[0]")) set("SlurmctldHost[0]", short_host_name());
  if (cluster.nodes.size() > 1) set("MULTIPLE_SLURMD", "yes");
  const std::optional<SystemUser> owner = find_user(geteuid());
  if (!owner) return;
  set("SlurmdUser", owner->name);
  if (cluster.membership.slurm_user.empty()) set("SlurmUser", owner->name);
}

// Slurm's controller runs as SlurmUser, so sites' scripts become that user to manage the cluster.
UserId admin_of(const Membership& members) {
  if (geteuid() != 0 || members.slurm_user.empty()) return geteuid();
  const std::optional<SystemUser> user = find_user(members.slurm_user);
  return user ? user->uid : 0;
}

}  // namespace

Result<ServerSettings> ServerSettings::read(const ConfigSource& source, const StatePaths& paths) {
  BH_LET(LoadedConfig config, load_config(source.path));
  BH_TRY(check_startable(config, source.waived));
  fit_to_directory(config.cluster.membership, paths);
  describe_places(config.cluster, paths);
  FetchedFiles files;
  if (config.cluster.membership.controllers.empty()) {
    anchor_programs(config.cluster.scripts, config.cluster.node_life, parent_of(source.path));
  } else {
    files = copy_for_agents(config, parent_of(source.path));
  }
  ServerSettings settings{std::make_shared<const ClusterConfig>(std::move(config.cluster))};
  settings.admin = admin_of(settings.membership());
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
