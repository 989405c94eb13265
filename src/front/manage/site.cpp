#include "front/manage/site.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/environment.h"
#include "base/files.h"
#include "base/pid_file.h"
#include "base/text.h"
#include "base/users.h"
#include "front/console/console.h"
#include "front/manage/children.h"
#include "model/lists.h"

namespace bulkhead::front::inline manage {
namespace {

// The configuration's path, then each waived key, a line each.

// On a full disk the cluster must still start, so an unchanged file is left alone.
Result<> update_file(const std::string& path, const std::string& text) {
  return read_file(path).value_or("") == text ? Result<>() : replace_file(path, text);
}

Result<> describe_this_machine(const std::string& conf, bool user_namespaces) {
  std::string node = short_host_name();
  const auto is_odd = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) == 0 && c != '-';
  };
  if (node.empty() || std::ranges::any_of(node, is_odd)) node = "localhost";
  // A laptop's name may change while its jobs run.
  if (const auto earlier = load_config(conf); earlier && !earlier->cluster.nodes.empty()) {
    node = earlier->cluster.nodes.front().name;
    user_namespaces |= earlier->cluster.containment.user_namespaces;
  }
  BH_LET(const std::string machine,
         output_of({program_directory() + "/bulkhead-agent", "--describe"}));
  const Result<> written = update_file(
      conf,
      format("# Written at each start. Put settings in bulkhead.conf or cgroup.conf beside it.\n"
             "ClusterName=bulkhead\nMaxArraySize=1000001\n"
             "SelectTypeParameters=CR_CPU_Memory\nDefMemPerNode=NONE\n{}"
             "NodeName={} {}\nPartitionName=main Nodes=ALL Default=YES\n",
             user_namespaces ? "UserNamespaces=yes\n" : "", node, trim(machine)));
  return exists(conf) ? Result<>() : written;
}

}  // namespace

Result<StatePaths> prepare_state(const std::string& asked) {
  const std::string path = state_to_manage(asked);
  // Every user must be able to reach the socket of root's cluster.
  const mode_t before = umask(022);
  const Result<> made = make_directories(path, geteuid() == 0 ? 0755 : 0700);
  umask(before);
  BH_TRY(made);
  BH_LET(const std::string root, real_path(path));
  struct stat status {};
  if (stat(root.c_str(), &status) != 0 || !S_ISDIR(status.st_mode))
    return fail("the state directory {} is not a directory", root);
  if (access(root.c_str(), W_OK) != 0)
    return fail_errno("cannot write to the state directory {}", root);
  return StatePaths{root};
}

const std::string& Site::local_node() const {
  const std::vector<NodeSpec>& nodes = config.cluster.nodes;
  const auto named = std::ranges::find(nodes, short_host_name(), &NodeSpec::name);
  return named != nodes.end() ? named->name : nodes.front().name;
}

std::string daemons_configuration(const StatePaths& paths) {
  std::string last = paths.last_configuration();
  if (!last.empty() && last != paths.file("slurm.conf")) return last;
  const bool has_system_conf = paths.root == kSystemState && exists(kSystemConf);
  return get_variable("SLURM_CONF").value_or(has_system_conf ? kSystemConf : "");
}

Result<Site> prepare_site(const SiteOptions& options) {
  Site site;
  if (!options.conf.empty()) {
    // Checked first, so that a faulty file leaves no directory behind.
    BH_LET(site.config, load_config(options.conf));
    BH_LET(const std::string here, current_directory());
    site.conf = resolve_path(here, options.conf);
  }
  BH_LET(site.paths, prepare_state(options.state));
  const std::string source = read_file(site.paths.config_source()).value_or("");
  const std::vector<std::string_view> remembered = split(trim(source), '\n');
  const std::string own_conf = site.paths.file("slurm.conf");
  const std::string last_conf(remembered.empty() ? "" : remembered.front());
  const bool is_up = pid_file_holder(site.paths.controller_pid()).has_value();
  std::vector<std::string>& waived = site.waived = options.waived;
  const bool is_same =
      site.conf.empty() || real_path(site.conf).value_or("") == real_path(last_conf).value_or("?");
  if (is_same && !remembered.empty())
    waived.insert(waived.end(), remembered.begin() + 1, remembered.end());
  if (is_up && !is_same) {
    return fail("the cluster at {} runs by {}; stop it with 'bulkhead down' first", site.paths.root,
                last_conf);
  }
  const bool describes_itself = site.conf.empty() && (last_conf.empty() || last_conf == own_conf);
  if (options.user_namespaces && (!describes_itself || is_up)) {
    return fail(
        "--user-namespaces is for starting a cluster that has no configuration; one that "
        "has takes UserNamespaces=yes");
  }
  if (site.conf.empty()) {
    site.conf = describes_itself ? own_conf : last_conf;
    if (describes_itself && !is_up)
      BH_TRY(describe_this_machine(own_conf, options.user_namespaces));
    BH_LET(site.config, load_config(site.conf));
  }
  if (!is_same) unlink(site.paths.one_machine_marker().c_str());
  if (exists(site.paths.one_machine_marker())) site.config.cluster.membership.controllers.clear();
  if (!options.is_for_agent || !site.spans_hosts()) BH_TRY(check_startable(site.config, waived));
  sort_without_repeats(waived);
  BH_TRY(
      update_file(site.paths.config_source(), format("{}\n{}\n", site.conf, join(waived, "\n"))));
  return site;
}

void warn_of_unsupported_keys(const Site& site) {
  std::vector<std::string> keys;
  for (const KeyUse& use : site.config.keys) {
    if (use.support == KeySupport::kUnsupported && !holds(keys, use.key)) keys.push_back(use.key);
  }
  if (keys.empty()) return;
  print_message(format("warning: not supported: {}; 'bulkhead check {}' says why", join(keys, ", "),
                       site.conf));
}

ClusterTotals totals_of(const ClusterConfig& cluster) {
  ClusterTotals totals;
  for (const NodeSpec& node : cluster.nodes) {
    totals.cpus += node.cpus;
    totals.memory_mb += node.memory_mb;
  }
  for (const Partition& partition : cluster.partitions) {
    if (partition.is_default) totals.default_partition = partition.name;
  }
  return totals;
}

}  // namespace bulkhead::front::inline manage
