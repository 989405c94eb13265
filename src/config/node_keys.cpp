// The keys of NodeName, DownNodes and NodeSet lines.
#include "config/binding_keys.h"
#include "config/keys.h"

namespace bulkhead::inline config {
namespace {

constexpr uint32_t kMostOfAKind = 65'535;  // boards, sockets, cores, threads or CPUs

Result<Verdict> read_state(Draft& draft, std::string_view value) {
  draft.node.spec.starts_drained = is_one_of(value, "down drain drained fail failing future");
  draft.node.spec.is_future = is_one_of(value, "future");
  if (draft.node.spec.starts_drained || is_one_of(value, "unknown idle")) return Verdict{};
  if (is_one_of(value, "cloud"))
    return Verdict{KeySupport::kUnsupported, "nodes are not powered up on demand"};
  if (is_one_of(value, "external"))
    return Verdict{KeySupport::kUnsupported, "every node needs an agent"};
  return fail("expected UNKNOWN, DOWN, DRAIN, FAIL, FUTURE or CLOUD");
}

Result<Verdict> read_gres(Draft& draft, std::string_view value) {
  constexpr std::string_view kUncounted = ":no_consume";
  std::string list(value);
  Verdict verdict;
  for (size_t at = 0; (at = list.find(kUncounted)) != list.npos;) {
    list.erase(at, kUncounted.size());
    verdict = {KeySupport::kUnsupported, "no_consume resources are counted like any other"};
  }
  auto gres = parse_gres_list(list);
  if (!gres) return fail("expected NAME[:TYPE][:COUNT], with commas between");
  draft.node.spec.gres = std::move(*gres);
  return verdict;
}

Result<Verdict> read_system_cpus(Draft& draft, std::string_view value) {
  draft.node.system_cpus.clear();
  if (value.empty()) return Verdict{};
  BH_LET(draft.node.system_cpus, parse_numbers(value));
  return Verdict{};
}

constexpr KeyRow kNodeKeys[] = {
    {"NodeName", into<&NodeLine::names>},
    {"CPUs Procs", count_into<&NodeLine::cpus, kMostOfAKind>},
    {"Boards", count_into<&NodeLine::boards, kMostOfAKind>},
    {"Sockets", count_into<&NodeLine::sockets, kMostOfAKind>},
    {"SocketsPerBoard", count_into<&NodeLine::sockets_per_board, kMostOfAKind>},
    {"CoresPerSocket", count_into<&NodeSpec::cores_per_socket, kMostOfAKind>},
    {"ThreadsPerCore", count_into<&NodeSpec::threads_per_core, kMostOfAKind>},
    {"RealMemory", into<&NodeSpec::memory_mb>},
    {"MemSpecLimit", into<&NodeSpec::system_memory_mb>},
    {"TmpDisk", into<&NodeSpec::tmp_disk_mb>},
    {"Weight", into<&NodeSpec::weight>},
    {"Features Feature", into<&NodeSpec::features>},
    {"Gres", read_gres},
    {"State", read_state},
    {"Reason", into<&NodeSpec::reason>},
    {"NodeHostname", into<&NodeLine::hosts>},
    {"NodeAddr", into<&NodeLine::addresses>},
    {"Port", into<&NodeLine::ports>},
    unsupported("BcastAddr", "sbcast uses NodeAddr"),
    {"CoreSpecCount", into<&NodeLine::system_cores>},
    {"CpuSpecList", read_system_cpus},
    {"CpuBind", cpu_binding_into<&NodeSpec::cpu_binding>},
    unsupported("RestrictedCoresPerGPU", "no cores are kept for jobs with GPUs", "0"),

    unsupported("Topology", "placement ignores the network"),
    unsupported("Parameters TRESWeights", "nodes have no such setting"),
    unsupported("GresConf", "devices are described only in gres.conf"),
    unsupported("SuspendTime", "nodes are not powered up or down", "infinite none -1"),
};

constexpr KeyRow kDownNodeKeys[] = {
    {"DownNodes", into<&NodeLine::names>},
    {"State", read_state},
    {"Reason", into<&NodeSpec::reason>},
};

constexpr KeyRow kNodeSetKeys[] = {
    {"NodeSet", into<&NodeSetLine::name>},
    {"Nodes", into<&NodeSetLine::members>},
    {"Feature", into<&NodeSetLine::feature>},
};

}  // namespace

std::span<const KeyRow> node_keys() { return kNodeKeys; }
std::span<const KeyRow> down_node_keys() { return kDownNodeKeys; }
std::span<const KeyRow> node_set_keys() { return kNodeSetKeys; }

}  // namespace bulkhead::inline config
