// The rules that join the options about nodes, threads and binding.
#include <algorithm>
#include <map>
#include <utility>

#include "api/submit/option_values.h"
#include "base/environment.h"
#include "base/hostlist.h"
#include "model/distribution.h"
#include "wire/cpu_binding.h"

namespace bulkhead::api::inline submit {
namespace {

bool names_binding_type(std::string_view binding) {
  return parse_cpu_binding(binding).value_or(CpuBinding()).target != BindTo::kDefault;
}

// A hint stands for the options that it conflicts with, so it gives way to them.
void settle_hint(OptionDraft& draft) {
  const auto source = draft.source_of("hint");
  if (!source) return;
  for (const std::string_view rival :
       {"threads-per-core", "ntasks-per-core", "extra-node-info", "cpu-bind"}) {
    if (rival == "cpu-bind" && !names_binding_type(draft.options.step.cpu_binding)) continue;
    if (draft.precedence_of(rival) < draft.precedence_of("hint")) continue;
    if (source != OptionSource::kEnvironment)
      draft.warn(format("--hint has no effect beside --{}", rival));
    draft.hint.clear();
    return;
  }
  draft.resources().threads_per_core = draft.hint == "multithread" ? 0 : 1;
  draft.resources().tasks_per_core = 0;
}

void settle_binding(OptionDraft& draft) {
  std::string& binding = draft.options.step.cpu_binding;
  const Resources& request = draft.resources();
  const char* implied = draft.hint.ends_with("_bound")                         ? "cores"
                        : !draft.hint.empty() || request.threads_per_core != 0 ? "threads"
                        : request.tasks_per_core == 1                          ? "cores"
                        : request.tasks_per_socket != 0                        ? "sockets"
                                                                               : nullptr;
  if (implied == nullptr) return;
  if (!names_binding_type(binding)) binding.append(binding.empty() ? "" : ",").append(implied);
}

Applied find_arbitrary_hosts(OptionDraft& draft, const std::string& host_file) {
  if (!draft.hosts_in_order.empty()) return {};
  auto hosts = host_file.empty()
                   ? expand_hostlist(get_variable("SLURM_ARBITRARY_NODELIST").value_or(""))
                   : read_host_file(host_file);
  if (!hosts) return request_error("{}", hosts.error().message);
  if (hosts->empty())
    return request_error("an arbitrary distribution needs --nodelist or SLURM_HOSTFILE");
  draft.hosts_in_order = std::move(*hosts);
  return {};
}

// The list has a node for each task, which settles every count.
Applied settle_arbitrary(OptionDraft& draft) {
  Resources& request = draft.resources();
  std::vector<std::string>& hosts = draft.hosts_in_order;
  if (request.tasks != 0 && draft.source_of("ntasks") != OptionSource::kEnvironment) {
    if (request.tasks > hosts.size()) {
      return request_error("an arbitrary distribution of {} tasks needs as many hosts, not {}",
                           request.tasks, hosts.size());
    }
    hosts.resize(request.tasks);
  }
  request.tasks = hosts.size();
  request.tasks_per_node = 0;
  request.required_nodes = distinct_hosts(hosts);
  request.min_nodes = request.max_nodes = request.required_nodes.size();
  draft.options.step.layout.hosts = hosts;
  if (draft.options.step.job || request.overcommit) return {};
  std::map<std::string_view, uint64_t> tasks;
  for (const std::string& host : hosts) {
    const uint64_t cpus = ++tasks[host] * std::max(1U, request.cpus_per_task);
    request.min_cpus_per_node = std::clamp<uint64_t>(cpus, request.min_cpus_per_node, INT32_MAX);
  }
  return {};
}

Applied settle_distribution(OptionDraft& draft) {
  std::string& text = draft.spec().launch.distribution;
  const std::string host_file = get_variable("SLURM_HOSTFILE").value_or("");
  if (text.empty() && !host_file.empty() && draft.hosts_in_order.empty()) text = "arbitrary";
  if (text.empty()) return {};
  Distribution distribution = parse_distribution(text).value_or(Distribution());
  draft.options.step.layout.distribution = text;
  Environment& variables = draft.options.variables;
  if (const uint32_t size = std::exchange(distribution.plane_size, 0))
    variables.push_back(format("SLURM_DIST_PLANESIZE={}", size));
  variables.push_back("SLURM_DISTRIBUTION=" + to_string(distribution));
  if (distribution.nodes != Dealing::kArbitrary) return {};
  BH_TRY(find_arbitrary_hosts(draft, host_file));
  BH_TRY(settle_arbitrary(draft));
  variables.push_back("SLURM_ARBITRARY_NODELIST=" + fold_hostlist(draft.hosts_in_order));
  return {};
}

}  // namespace

Applied settle_placement(OptionDraft& draft) {
  if (draft.source_of("relative") && !draft.options.step.job)
    return request_error("--relative option invalid for job allocation request");
  if (draft.source_of("relative") && (draft.source_of("nodelist") || draft.source_of("exclude")))
    return request_error("-r,--relative not allowed with -w,--nodelist or -x,--exclude.");
  if (draft.source_of("whole") && draft.source_of("whole") == draft.source_of("exact"))
    return request_error("--exact and --whole are mutually exclusive.");
  if (draft.precedence_of("exact") > draft.precedence_of("whole"))
    draft.options.step.layout.whole = false;
  settle_hint(draft);
  settle_binding(draft);
  return settle_distribution(draft);
}

}  // namespace bulkhead::api::inline submit
