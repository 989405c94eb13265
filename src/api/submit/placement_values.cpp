// The options that say where a job's tasks go.
#include <algorithm>

#include "api/submit/option_values.h"
#include "base/environment.h"
#include "base/files.h"
#include "base/hostlist.h"
#include "base/text.h"
#include "model/distribution.h"
#include "model/lists.h"

namespace bulkhead::api::inline submit {
namespace {

using Hosts = std::vector<std::string>;

Result<Hosts> hosts_named_by(std::string_view value) {
  return value.find('/') != value.npos ? read_host_file(std::string(value))
                                       : expand_hostlist(value);
}

Applied require_hosts(OptionDraft& draft, Result<Hosts> hosts, int status) {
  if (!hosts) return invalid(draft, hosts.error().message, status);
  draft.hosts_in_order = *hosts;
  draft.resources().required_nodes = distinct_hosts(std::move(*hosts));
  return {};
}

// SLURM_CPUS_PER_TASK has what the job was given, which an update or a limit may have changed.
// SLURM_TRES_PER_TASK has only what was typed.
void take_cpus_of_tres(OptionDraft& draft, uint32_t cpus) {
  uint32_t& in_force = draft.resources().cpus_per_task;
  const OptionSource source = draft.current->source;
  if (source == OptionSource::kEnvironment && draft.source_of("cpus-per-task") == source) {
    if (cpus != in_force)
      draft.warn(format("SLURM_CPUS_PER_TASK={} wins over cpu={} in {}", in_force, cpus,
                        draft.current->place));
    return;
  }
  in_force = cpus;
  draft.sources["cpus-per-task"] = source;
}

}  // namespace

Hosts distinct_hosts(Hosts hosts) {
  sort_hosts(hosts);
  drop_repeats(hosts);
  return hosts;
}

Result<Hosts> read_host_file(const std::string& path) {
  BH_LET(std::string text, read_file(path));
  text = clean_line_ends(text);
  Hosts hosts;
  size_t number = 0;
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    for (const std::string_view word : split_words(line.substr(0, line.find('#')))) {
      const size_t star = word.find('*');
      const auto names = expand_hostlist(word.substr(0, star));
      const auto repeats = star == word.npos ? 1 : parse_number<uint32_t>(word.substr(star + 1));
      if (!names) return fail("{}:{}: {}", path, number, names.error().message);
      if (!repeats) return fail("{}:{}: expected a count after the *", path, number);
      if (hosts.size() + names->size() * *repeats > kMostHosts)
        return fail("{} names more than {} hosts", path, kMostHosts);
      for (const std::string& name : *names) hosts.insert(hosts.end(), *repeats, name);
    }
  }
  return hosts;
}

Applied parse_hosts(const OptionDraft& draft, std::string_view value, Hosts& hosts) {
  auto names = hosts_named_by(value);
  if (!names) return invalid(draft, names.error().message, 1);
  hosts = distinct_hosts(std::move(*names));
  return {};
}

Applied read_node_file(OptionDraft& draft, std::string_view value) {
  return require_hosts(draft, read_host_file(std::string(value)), 255);
}

Applied read_node_list(OptionDraft& draft, std::string_view value) {
  return require_hosts(draft, hosts_named_by(value), 1);
}

Applied read_distribution(OptionDraft& draft, std::string_view value) {
  auto distribution = parse_distribution(value);
  if (distribution && distribution->nodes == Dealing::kPlane && distribution->plane_size == 0) {
    const std::string size = get_variable("SLURM_DIST_PLANESIZE").value_or("");
    distribution->plane_size = parse_number<uint32_t>(size).value_or(0);
    if (distribution->plane_size == 0) distribution.reset();
  }
  if (!distribution) {
    return invalid(draft,
                   "expected block, cyclic, plane=SIZE or arbitrary, as in block:cyclic or "
                   "cyclic,NoPack");
  }
  draft.spec().launch.distribution = to_string(*distribution);
  return {};
}

Applied read_exclusive(OptionDraft& draft, std::string_view value) {
  const bool to_user = equals_ignoring_case(value, "user");
  if (!value.empty() && !to_user && !equals_ignoring_case(value, "exclusive"))
    return invalid(draft, "only plain --exclusive and --exclusive=user are supported");
  draft.resources().exclusive = !to_user;
  draft.resources().exclusive_to_user = to_user;
  draft.resources().oversubscribe = false;
  return {};
}

Applied read_oversubscribe(OptionDraft& draft, std::string_view /*value*/) {
  draft.resources().exclusive = false;
  draft.resources().oversubscribe = true;
  return {};
}

Applied read_hint(OptionDraft& draft, std::string_view value) {
  const std::string hints = to_lower(value);
  for (const std::string_view hint : split(hints, ',')) {
    if (!holds(split_words("multithread nomultithread compute_bound memory_bound"), hint)) {
      return invalid(draft, "expected multithread, nomultithread, compute_bound or memory_bound",
                     1);
    }
    draft.hint = hint;
  }
  return {};
}

Applied read_node_shape(OptionDraft& draft, std::string_view value) {
  Resources& request = draft.resources();
  uint32_t* const counts[] = {&request.sockets_per_node, &request.cores_per_socket,
                              &request.threads_per_core};
  const std::vector<std::string_view> parts = split(value, ':');
  if (parts.size() > std::size(counts))
    return invalid(draft, "expected SOCKETS[:CORES[:THREADS]]", 1);
  for (size_t i = 0; i < parts.size(); ++i) {
    if (parts[i].empty() || parts[i] == "*") continue;
    BH_TRY(parse_count(draft, parts[i].substr(0, parts[i].find('-')), *counts[i]));
  }
  return {};
}

Applied read_tmp_disk(OptionDraft& draft, std::string_view value) {
  std::optional<uint64_t> megabytes;
  BH_TRY(parse_memory(draft, value, megabytes));
  draft.resources().tmp_disk_mb = megabytes.value_or(0);
  return {};
}

Applied read_tres_per_task(OptionDraft& draft, std::string_view value) {
  std::string list(value);
  std::ranges::replace(list, '=', ':');
  const auto items = parse_gres_list(list);
  if (!items || list.find("license") != list.npos)
    return invalid(draft, "expected cpu=COUNT or gres/NAME[:TYPE]=COUNT", 1);
  std::vector<Counted> gres;
  for (const Counted& item : *items) {
    if (item.count > INT32_MAX) return invalid(draft, "the count is too large", 1);
    if (item.name == "cpu") {
      take_cpus_of_tres(draft, item.count);
    } else if (item.count > 0) {
      gres.push_back(item);
    }
  }
  if (!gres.empty()) draft.gpus.per_task = std::move(gres);
  return {};
}

}  // namespace bulkhead::api::inline submit
