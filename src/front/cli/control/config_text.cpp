// scontrol's "show config" and "write config".
#include <fcntl.h>

#include <algorithm>

#include "api/views/json/status_json.h"
#include "base/clock.h"
#include "base/fd.h"
#include "base/users.h"
#include "front/cli/control/records.h"
#include "front/cli/control/verbs.h"
#include "front/cli/listing/queries.h"
#include "front/console/console.h"

namespace bulkhead::front::inline cli {
namespace {

// With those that change while the controller runs, in the order in which they are shown.
std::vector<Setting> all_settings(const ClusterView& cluster) {
  std::vector<Setting> settings = cluster.settings;
  for (Setting& setting : settings) {
    if (setting.key == "SlurmctldDebug" &&
        cluster.log_level.value_or(UINT32_MAX) < std::size(kLogLevelNames))
      setting.value = kLogLevelNames[*cluster.log_level];
  }
  if (cluster.next_job != 0) {
    settings.push_back({"BOOT_TIME", format_timestamp(cluster.controller_start), false, true});
    settings.push_back({"NEXT_JOB_ID", std::to_string(cluster.next_job), false, true});
  }
  std::ranges::stable_sort(settings, {}, [](const Setting& it) {
    return std::pair(it.is_of_cgroups, to_lower(it.key));
  });
  return settings;
}

std::string shown_value(const Setting& setting) {
  const bool is_user = setting.key == "SlurmUser" || setting.key == "SlurmdUser";
  const auto user = is_user ? find_user(setting.value) : std::nullopt;
  return user ? format("{}({})", user->name, user->uid) : setting.value;
}

std::string assignment(std::string_view key, const std::string& value) {
  const bool has_space = value.find(' ') != std::string::npos;
  return format("{0}={1}{2}{1}", key, has_space ? "\"" : "", value);
}

std::string defaults_as_keys(std::string list) {
  std::ranges::replace(list, ',', ' ');
  return list;
}

std::string setting_line(const Setting& setting) {
  const std::string key = setting.key.substr(0, setting.key.find('['));
  if (setting.value == "(null)" || setting.value.empty()) return format("#{}=", key);
  if (key == "JobDefaults") return "#JobDefaults=\n" + defaults_as_keys(printable(setting.value));
  // A file has numbers without their units.
  std::string value = setting.value;
  if (const auto words = split_words(setting.value); parse_number<uint64_t>(words.front()))
    value = format("{}{}", words.front(), words.back() == "hours" ? "hours" : "");
  const bool is_comment = setting.is_implied || setting.is_of_cgroups ||
                          (key.ends_with("logTimeout") && value == "UNLIMITED");
  return (is_comment ? "#" : "") + printable(assignment(key, value));
}

std::string node_line(const NodeSpec& node) {
  std::string line = format(
      "NodeName={} CPUs={} Sockets={} CoresPerSocket={} ThreadsPerCore={} RealMemory={} "
      "TmpDisk={} Weight={}",
      node.name, node.cpus, node.sockets, node.cores_per_socket, node.threads_per_core,
      node.memory_mb, node.tmp_disk_mb, node.weight);
  const std::pair<std::string_view, std::string> others[] = {
      {"NodeHostname", node.host},
      {"NodeAddr", node.address},
      {"Port", api::count_or(node.port, "").text},
      {"MemSpecLimit", node.system_memory_mb != 0 ? std::to_string(node.system_memory_mb) : ""},
      {"CpuSpecList", IndexSet::of(node.system_cpus).to_string()},
      {"Features", join(node.features, ",")},
      {"Gres", to_string(node.gres)},
      {"State", node.is_future ? "FUTURE" : ""}};
  for (const auto& [key, value] : others) {
    if (!value.empty()) line += ' ' + assignment(key, value);
  }
  return line;
}

// The words of its record, but for those that only report and those that set nothing.
std::string partition_line(const api::ListedCluster& cluster, const Partition& partition) {
  const std::string record = partition_record(cluster, partition, {.one_line = true});
  std::vector<std::string> words;
  for (const std::string_view word : split_words(record)) {
    const std::string_view key = word.substr(0, word.find('='));
    const std::string value(word.substr(std::min(word.size(), key.size() + 1)));
    if (key.starts_with("Total") || key == "TRES" || value == "(null)" || value == "N/A" ||
        value == "NONE" || (key == "PreemptMode" && !partition.preempt_mode)) {
      continue;
    }
    words.push_back(key == "JobDefaults" ? defaults_as_keys(value) : std::string(word));
  }
  if (partition.host_ipc) words.emplace_back("HostIPC=YES");
  return join(words, " ");
}

std::string configuration_file(const api::ListedCluster& cluster) {
  std::string text = format(
      "# The configuration in force at {}.\n"
      "# Defaults, and the keys of cgroup.conf, are comments. Passwords and keys that are not\n"
      "# supported are left out.\n",
      format_timestamp(cluster.now));
  for (const Setting& setting : all_settings(cluster)) text += setting_line(setting) + '\n';
  text += '\n';
  for (const api::ListedNode& node : cluster.listed) text += printable(node_line(node.spec)) + '\n';
  text += '\n';
  for (const Partition& partition : cluster.partitions)
    text += partition_line(cluster, partition) + '\n';
  return text;
}

}  // namespace

Result<> show_config(const VerbCall& call, const std::string& extra) {
  if (!extra.empty()) return fail("\"show config\" takes no argument, but got \"{}\"", extra);
  BH_LET(const ClusterView cluster, fetch_site(call.session));
  print(format("Configuration data as of {}\n", api::time_cell(unix_now(), "").text));
  bool is_in_cgroups = false;
  for (const Setting& setting : all_settings(cluster)) {
    if (setting.is_of_cgroups && !std::exchange(is_in_cgroups, true))
      print("\nCgroup Support Configuration:\n");
    print(printable(format("{:<23} = {}", setting.key, shown_value(setting))) + '\n');
  }
  print("\n");
  print_pings(api::pings_of(cluster));
  return {};
}

Result<> write_config(const VerbCall& call, const std::string& given_path) {
  BH_LET(const api::ListedCluster cluster, fetch_cluster(call.session));
  const std::string stem = api::text_or(given_path, api::setting(cluster, "SLURM_CONF"));
  const std::string path = format("{}.{}", stem, format_timestamp(cluster.now));
  BH_LET(const Fd file, open_file(path, O_WRONLY | O_CREAT | O_TRUNC, 0666));
  if (const auto written = write_all(file.get(), configuration_file(cluster)); !written)
    return fail("{}: {}", path, written.error().message);
  return finish_with(format("Slurm config saved to {}\n", printable(path)));
}

}  // namespace bulkhead::front::inline cli
