#include "config/load.h"

#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "config/keys.h"
#include "config/plugstack.h"

namespace bulkhead::inline config {
namespace {

constexpr uint32_t kSlurmMaxArraySize = 1001;

enum class FileKind : uint8_t { kSlurm, kCgroup, kBulkhead };

KeyScope scope_of(const ConfigLine& line, FileKind file) {
  const std::string& key = line.assignments.front().key;
  if (file == FileKind::kCgroup) return KeyScope::kCgroup;
  if (is_one_of(key, "NodeName")) return KeyScope::kNode;
  if (is_one_of(key, "PartitionName")) return KeyScope::kPartition;
  if (is_one_of(key, "NodeSet")) return KeyScope::kNodeSet;
  if (is_one_of(key, "DownNodes")) return KeyScope::kDownNodes;
  if (is_one_of(key, "PowerAction")) return KeyScope::kPowerAction;
  return KeyScope::kCluster;
}

// Applies the line to `current`, starting from `start`, and returns the result.
template <class Line>
Result<Line> read_record(Draft& draft, const ConfigLine& line, Line& current, Line start) {
  const Assignment& opener = line.assignments.front();
  if (opener.value.empty()) return fail("{}: {} needs a name", line.place, opener.key);
  current = std::move(start);
  current.place = line.place;
  for (const auto& [key, value] : line.assignments) {
    if (&key != &opener.key && equals_ignoring_case(key, opener.key)) {
      return fail("{}: {} comes twice; start a new line", line.place, key);
    }
    BH_TRY(apply_key(draft, key, value, line.place));
  }
  return current;
}

bool sets_defaults(const ConfigLine& line) {
  return is_one_of(line.assignments.front().value, "DEFAULT");
}

Result<> read_partition(Draft& draft, const ConfigLine& line, FileKind file) {
  // Slurm would refuse our own keys, so bulkhead.conf may add them to a partition of slurm.conf.
  for (PartitionLine& earlier : draft.partitions) {
    if (file != FileKind::kBulkhead || earlier.partition.name != line.assignments.front().value)
      continue;
    earlier.rivals.clear();
    BH_LET(earlier, read_record(draft, line, draft.partition, earlier));
    return {};
  }
  BH_LET(PartitionLine read, read_record(draft, line, draft.partition, draft.partition_defaults));
  (sets_defaults(line) ? draft.partition_defaults : draft.partitions.emplace_back()) =
      std::move(read);
  return {};
}

Result<> read_line(Draft& draft, const ConfigLine& line, FileKind file) {
  draft.scope = scope_of(line, file);
  if (draft.scope == KeyScope::kPartition) return read_partition(draft, line, file);
  if (draft.scope == KeyScope::kNode) {
    BH_LET(NodeLine read, read_record(draft, line, draft.node, draft.node_defaults));
    (sets_defaults(line) ? draft.node_defaults : draft.nodes.emplace_back()) = std::move(read);
  } else if (draft.scope == KeyScope::kDownNodes) {
    const NodeLine down{.spec = {.starts_drained = true}};
    BH_LET(draft.down_nodes.emplace_back(), read_record(draft, line, draft.node, down));
  } else if (draft.scope == KeyScope::kNodeSet) {
    BH_LET(draft.node_sets.emplace_back(), read_record(draft, line, draft.node_set, {}));
  } else {
    for (const auto& [key, value] : line.assignments) {
      BH_TRY(apply_key(draft, key, value, line.place));
      if (is_one_of(key, "FrontendName")) break;  // the rest describes the front end
    }
  }
  return {};
}

Result<> read_config_file(Draft& draft, const std::string& path, FileKind file) {
  BH_LET(const auto lines, read_config_lines(path, &draft.copies));
  draft.rivals.clear();
  for (const ConfigLine& line : lines) BH_TRY(read_line(draft, line, file));
  return {};
}

Result<> read_neighbours(Draft& draft, const std::string& path) {
  const auto beside = [&](std::string_view name) { return resolve_path(parent_of(path), name); };
  const auto present = [&](std::string_view name) {
    return base_name(path) != name && exists(beside(name));
  };
  if (present("cgroup.conf"))
    BH_TRY(read_config_file(draft, beside("cgroup.conf"), FileKind::kCgroup));
  if (present("bulkhead.conf"))
    BH_TRY(read_config_file(draft, beside("bulkhead.conf"), FileKind::kBulkhead));
  if (present("gres.conf")) BH_TRY(read_gres_conf(draft, beside("gres.conf")));
  return read_plugstack(draft, resolve_path(draft.directory, draft.plugstack));
}

}  // namespace

Result<LoadedConfig> load_config(const std::string& path) {
  Draft draft;
  draft.directory = parent_of(path);
  draft.cluster.max_array_size = kSlurmMaxArraySize;
  draft.cluster.membership.key_file = resolve_path(draft.directory, "bulkhead.key");
  BH_TRY(read_config_file(draft, path, FileKind::kSlurm));
  const bool has_no_key = draft.keys.empty();
  BH_TRY(read_neighbours(draft, path));
  BH_TRY(assemble_cluster(draft));
  // Where Slurm looks for it.
  const std::string usual_key = draft.cluster.membership.shared_state + "/jwt_hs256.key";
  std::string& token_key = draft.cluster.upkeep.token_key_file;
  if (draft.names_tokens && token_key.empty() && exists(usual_key)) token_key = usual_key;
  draft.cluster.settings = settings_in_force(draft, path);
  const bool is_blank = has_no_key && draft.cluster.nodes.empty();
  return LoadedConfig{std::move(draft.cluster), std::move(draft.keys), std::move(draft.copies),
                      is_blank};
}

Result<> check_startable(const LoadedConfig& config, const std::vector<std::string>& waived) {
  if (config.cluster.nodes.empty()) return fail("the configuration has no NodeName line");
  std::string uses;
  std::string flags;
  for (const KeyUse& use : config.keys) {
    const auto waives = [&](const std::string& key) { return equals_ignoring_case(key, use.key); };
    if (!use.restricts_access || std::ranges::any_of(waived, waives)) continue;
    uses += format("{}{} at {} ({})", uses.empty() ? "" : ", ", use.key, use.place, use.reason);
    flags += format(" --waive {}", use.key);
  }
  if (uses.empty()) return {};
  return fail("these keys restrict access and are not supported: {}. To start without them, add{}",
              uses, flags);
}

}  // namespace bulkhead::inline config
