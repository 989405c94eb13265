// The keys on how hosts find and trust each other, and on when a node counts as fit.
#include "base/scanning.h"
#include "base/text.h"
#include "config/keys.h"

namespace bulkhead::inline config {
namespace {

constexpr uint32_t kHighestPort = 65'535;

// NAME or NAME(ADDRESS). Each line adds one.
Result<Verdict> add_controller(Draft& draft, std::string_view value) {
  for (const std::string_view entry : split(value, ',')) {
    const size_t open = entry.find('(');
    ControllerHost host{std::string(entry.substr(0, open))};
    if (open != entry.npos) host.address = entry.substr(open + 1, entry.size() - open - 2);
    if (host.name.empty() ||
        (open != entry.npos && (!entry.ends_with(')') || host.address.empty())))
      return fail("expected HOST or HOST(ADDRESS)");
    draft.cluster.membership.controllers.push_back(std::move(host));
  }
  return Verdict{};
}

template <auto Host, auto Part>
Result<Verdict> read_old_controller(Draft& draft, std::string_view value) {
  draft.*Host.*Part = value.substr(0, value.find(','));
  return Verdict{};
}

// Slurm spreads its load over a range of ports. One is enough here.
Result<Verdict> read_controller_port(Draft& draft, std::string_view value) {
  take_prefix(value, "[");
  return count_into<&Membership::controller_port, kHighestPort>(draft, take_until(value, "-]"));
}

Result<Verdict> read_auth_type(Draft& draft, std::string_view value) {
  draft.cluster.membership.uses_munge = is_one_of(value, "munge auth/munge");
  if (draft.cluster.membership.uses_munge || is_one_of(value, "slurm auth/slurm")) return Verdict{};
  return Verdict{KeySupport::kUnsupported, "hosts prove membership with the cluster key"};
}

Result<Verdict> read_auth_info(Draft& draft, std::string_view value) {
  static constexpr KeyRow kFlags[] = {
      {"socket", into<&Membership::munge_socket>},
      // In Slurm, a requeued job waits for the credential of its last attempt to expire.
      {"cred_expire", into<&ClusterConfig::requeue_seconds>},
      not_needed("ttl", "a credential is good for one TLS session only"),
  };
  if (value.starts_with('/')) return into<&Membership::munge_socket>(draft, value);
  return read_flags(draft, value, kFlags);
}

Result<Verdict> read_log_level(Draft& draft, std::string_view value) {
  const auto level = parse_log_level(to_lower(value));
  if (!level) return fail("expected quiet, fatal, error, info, verbose, debug or debug2 to debug5");
  draft.cluster.upkeep.log_level = *level;
  return Verdict{};
}

Result<Verdict> read_return_policy(Draft& draft, std::string_view value) {
  if (!is_one_of(value, "0 1 2")) return fail("expected 0, 1 or 2");
  draft.cluster.node_life.return_policy = static_cast<ReturnPolicy>(value.front() - '0');
  return Verdict{};
}

Result<Verdict> read_fast_schedule(Draft& draft, std::string_view value) {
  if (!is_one_of(value, "0 1 2")) return fail("expected 0, 1 or 2");
  draft.cluster.node_life.trusts_configuration |= value == "2";
  if (value != "0") return Verdict{};
  return Verdict{KeySupport::kUnsupported, "nodes offer the resources that are written for them"};
}

constexpr KeyRow kAgentFlags[] = {
    {"config_overrides", set_to<true, &NodeLife::trusts_configuration>}};

constexpr KeyRow kControllerFlags[] = {
    {"preempt_send_user_signal", set_to<true, &ClusterConfig::preempts_with_user_signal>},
    {"user_resv_delete", set_to<true, &ClusterConfig::users_delete_reservations>},
    not_needed("enable_configless", "an agent without a configuration always fetches it"),
    not_needed("rl_enable rl_bucket_size rl_log_freq rl_refill_period rl_refill_rate rl_table_size",
               "users always take turns at the controller"),
};

Result<Verdict> check_undrained_nodes(Draft& draft, std::string_view /*value*/) {
  draft.cluster.node_life.checks_idle_nodes = true;
  return Verdict{KeySupport::kUnsupported, "idle nodes are checked, drained or not"};
}

Result<Verdict> read_checked_states(Draft& draft, std::string_view value) {
  constexpr auto kIdle = &NodeLife::checks_idle_nodes;
  constexpr auto kBusy = &NodeLife::checks_busy_nodes;
  static constexpr KeyRow kFlags[] = {
      {"ANY", set_to<true, kIdle, kBusy>},
      {"IDLE", set_to<true, kIdle>},
      {"MIXED ALLOC", set_to<true, kBusy>},
      {"CYCLE", set_to<true, &NodeLife::spreads_checks>},
      {"START_ONLY"},
      {"NONDRAINED_IDLE", check_undrained_nodes},
  };
  NodeLife& life = draft.cluster.node_life;
  life.checks_idle_nodes = life.checks_busy_nodes = value.empty() || is_one_of(value, "CYCLE");
  BH_LET(const Verdict verdict, read_flags(draft, value, kFlags));
  const auto names = [&](std::string_view state) {
    return to_lower(value).find(state) != value.npos;
  };
  if (names("any") || names("mixed") == names("alloc")) return verdict;
  return Verdict{KeySupport::kUnsupported, "ALLOC and MIXED each stand for any node with a job"};
}

Result<Verdict> read_default_mpi(Draft& draft, std::string_view value) {
  take_prefix(value, "mpi/");
  if (is_one_of(value, "openmpi")) value = "none";  // as Slurm reads it
  draft.cluster.default_mpi.clear();
  if (!value.empty() && !is_one_of(value, "none pmi2 pmix pmix_v2 pmix_v3 pmix_v4 pmix_v5"))
    return Verdict{KeySupport::kUnsupported, "srun offers PMI and PMIx, and chooses between them"};
  draft.cluster.default_mpi = to_lower(value);
  if (is_one_of(value, "none"))
    return Verdict{.reason = "MPI programs need srun's --mpi; without this line they need none"};
  return Verdict{};
}

constexpr auto kName = &ControllerHost::name;
constexpr auto kAddress = &ControllerHost::address;

constexpr KeyRow kHostKeys[] = {
    {"SlurmctldHost", add_controller},
    {"ControlMachine", read_old_controller<&Draft::primary, kName>},
    {"ControlAddr", read_old_controller<&Draft::primary, kAddress>},
    {"BackupController", read_old_controller<&Draft::backup, kName>},
    {"BackupAddr", read_old_controller<&Draft::backup, kAddress>},
    not_needed("SlurmctldAddr", "agents try each controller in turn"),
    {"SlurmctldPort", read_controller_port},
    {"SlurmdPort", count_into<&Membership::agent_port, kHighestPort>},
    {"AuthType", read_auth_type},
    {"AuthInfo", read_auth_info},
    {"ClusterKeyFile", file_into<&Membership::key_file>},
    {"SlurmUser", into<&Membership::slurm_user>},
    {"MessageTimeout", count_into<&Membership::message_seconds>},
    {"SlurmctldTimeout", into<&Membership::controller_seconds>},
    {"StateSaveLocation", into<&Membership::shared_state>},
    {"PostgresConnection", into<&Membership::postgres>},
    {"SlurmctldDebug", read_log_level},
    {"SlurmctldParameters", flags_of<kControllerFlags>},

    {"SlurmdTimeout", into<&NodeLife::silence_seconds>},
    {"ReturnToService", read_return_policy},
    {"FastSchedule", read_fast_schedule},
    {"SlurmdParameters", flags_of<kAgentFlags>},
    {"HealthCheckProgram", into<&NodeLife::health_program>},
    {"HealthCheckInterval", into<&NodeLife::health_interval_seconds>},
    {"HealthCheckTimeout", count_into<&NodeLife::health_timeout_seconds>},
    {"HealthCheckNodeState", read_checked_states},

    {"MpiDefault", read_default_mpi},
    unsupported("MpiParams", "no ports are set aside for MPI"),
    {"PlugStackConfig", into<&Draft::plugstack>},
};

}  // namespace

std::span<const KeyRow> host_keys() { return kHostKeys; }

}  // namespace bulkhead::inline config
