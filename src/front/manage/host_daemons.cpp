#include "front/manage/host_daemons.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "base/environment.h"
#include "base/files.h"
#include "base/pid_file.h"
#include "base/run_program.h"
#include "base/text.h"
#include "base/users.h"
#include "front/console/console.h"
#include "front/manage/daemons.h"
#include "wire/agent_options.h"

namespace bulkhead::front::inline manage {
namespace {

constexpr const char* kSystemKey = "/etc/slurm/bulkhead.key";
constexpr const char* kUsualMungeSocket = "/run/munge/munge.socket.2";
constexpr std::string_view kForWantOfKey = "no key\n";
constexpr size_t kKeyLetters = 64;

// No other host could reach such a controller, so it is not worth a key.
bool needs_no_network(const Membership& membership) {
  return membership.controllers.size() == 1 && is_loopback(membership.controllers[0].address) &&
         !membership.uses_munge && !exists(membership.key_file) && !exists(kUsualMungeSocket);
}

// Beside a cluster of `bulkhead up` that has not been taken down, a daemon is one of that cluster.
Result<Site> prepare_host(SiteOptions options) {
  const StatePaths paths{state_to_manage(options.state)};
  const bool is_up = pid_file_holder(paths.controller_pid()).has_value();
  if (!is_up && (exists(paths.stopped_marker()) ||
                 read_file(paths.one_machine_marker()).value_or("") == kForWantOfKey)) {
    unlink(paths.one_machine_marker().c_str());
  }
  if (options.conf.empty() && !is_up) options.conf = daemons_configuration(paths);
  BH_LET(Site site, prepare_site(options));
  Membership& membership = site.config.cluster.membership;
  if (needs_no_network(membership)) {
    BH_TRY(replace_file(site.paths.one_machine_marker(), kForWantOfKey));
    membership.controllers.clear();
  }
  return site;
}

const NodeSpec* node_of_this_host(const ClusterConfig& cluster) {
  const std::string host = host_key(short_host_name());
  for (const NodeSpec& node : cluster.nodes) {
    if (host_key(host_of(node)) == host) return &node;
  }
  return nullptr;
}

AgentOptions options_for_this_host(const StatePaths& paths, const ClusterConfig& cluster) {
  const NodeSpec* node = node_of_this_host(cluster);
  AgentOptions agent{paths.root, node != nullptr ? node->name : short_host_name()};
  agent.membership = cluster.membership;
  for (const ControllerHost& host : cluster.membership.controllers)
    agent.controllers.push_back({host.address, cluster.membership.controller_port});
  return agent;
}

// So that commands work on the controller's host. It ends with the controller.
void start_companion(const Site& site) {
  AgentOptions agent = options_for_this_host(site.paths, site.config.cluster);
  agent.is_companion = true;
  const pid_t parent = getpid();
  if (pid_file_holder(site.paths.controller_pid()) || fork() != 0) return;
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  close_all_except({});
  unsetenv(kReadyFdVariable);
  unsetenv("NOTIFY_SOCKET");
  if (getppid() == parent) print_error("{}", replace_process(agent_command(agent)).message);
  _exit(1);
}

// What an earlier start has fetched names the backup controllers, and whom to trust.
Result<AgentOptions> options_without_configuration(const std::string& state) {
  BH_LET(const StatePaths paths, prepare_state(state));
  const Result<LoadedConfig> fetched = load_config(paths.fetched_conf());
  AgentOptions agent = options_for_this_host(paths, fetched ? fetched->cluster : ClusterConfig());
  if (!exists(agent.membership.key_file)) agent.membership.key_file = kSystemKey;
  agent.fetches_files = true;
  return agent;
}

Result<> apply_choices(const AgentChoices& choices, AgentOptions& agent) {
  Membership& membership = agent.membership;
  std::vector<Endpoint> given;
  for (const std::string& text : choices.controllers) {
    BH_LET(given.emplace_back(), parse_endpoint(text, membership.controller_port));
  }
  if (!given.empty() && !agent.fetches_files) agent.controllers.clear();
  for (const Endpoint& endpoint : given) std::erase(agent.controllers, endpoint);
  agent.controllers.insert(agent.controllers.begin(), given.begin(), given.end());
  if (!choices.key_file.empty()) {
    if (!exists(choices.key_file)) return fail("--key={}: there is no such file", choices.key_file);
    membership.key_file = choices.key_file;
    membership.uses_munge = false;
  }
  if (!choices.slurm_user.empty()) membership.slurm_user = choices.slurm_user;
  if (!choices.munge_socket.empty()) membership.munge_socket = choices.munge_socket;
  agent.claims_node = !choices.node.empty();
  if (agent.claims_node) agent.name = choices.node;
  return {};
}

}  // namespace

Result<int> run_controller(SiteOptions options) {
  BH_LET(const Site site, prepare_host(std::move(options)));
  warn_of_unsupported_keys(site);
  if (site.spans_hosts() && node_of_this_host(site.config.cluster) == nullptr)
    start_companion(site);
  return Failure(become_controller(site));
}

Result<int> run_agent(SiteOptions options, AgentChoices choices) {
  if (choices.node.starts_with('.') || choices.node.find('/') != std::string::npos)
    return fail("--node={}: that is not a node's name", choices.node);
  if (choices.controllers.empty() && options.conf.empty()) {
    const std::string servers = get_variable("SLURM_CONF_SERVER").value_or("");
    for (const std::string_view each : split(servers, ',')) choices.controllers.emplace_back(each);
  }
  AgentOptions agent;
  if (!choices.controllers.empty() && options.conf.empty()) {
    BH_LET(agent, options_without_configuration(options.state));
  } else {
    options.is_for_agent = true;
    BH_LET(const Site site, prepare_host(std::move(options)));
    if (!site.spans_hosts() && choices.controllers.empty()) {
      if (!(choices.key_file + choices.slurm_user + choices.munge_socket).empty())
        return fail("--key, --slurm-user and --munge-socket are for a cluster that spans hosts");
      return Failure(become_agent(site, choices.node.empty() ? site.local_node() : choices.node));
    }
    agent = options_for_this_host(site.paths, site.config.cluster);
    agent.conf_directory = parent_of(site.conf);
  }
  BH_TRY(apply_choices(choices, agent));
  unlink(StatePaths{agent.state}.stopped_marker().c_str());
  return Failure(replace_process(agent_command(agent)));
}

Result<int> run_keygen(const std::string& conf, std::string file) {
  if (!file.empty() && !conf.empty()) return fail("keygen takes a file or --conf, not both");
  if (file.empty() && conf.empty() && !exists(kSystemConf)) file = kSystemKey;
  if (file.empty()) {
    BH_LET(const LoadedConfig config, load_config(conf.empty() ? kSystemConf : conf));
    file = config.cluster.membership.key_file;
    if (config.cluster.membership.uses_munge)
      print_message("warning: the daemons use no key while AuthType is auth/munge");
  }
  if (file == kSystemKey) BH_TRY(make_directories(parent_of(file), 0755));
  if (exists(file)) return fail("{} exists already; delete it first to replace the key", file);
  BH_LET(const Fd key, open_file(file, O_WRONLY | O_CREAT | O_EXCL, 0600));
  if (!write_all(key.get(), random_text(kKeyLetters) + "\n") || fsync(key.get()) != 0) {
    const Failure failure = fail_errno("cannot write {}", file);
    unlink(file.c_str());
    return failure;
  }
  print(format("Wrote {}. Copy it to every host of the cluster, readable by root only.\n",
               printable(file)));
  return 0;
}

}  // namespace bulkhead::front::inline manage
