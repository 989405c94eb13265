// A job's allocation, down to each core of its nodes.
#include <map>
#include <vector>

#include "api/views/json/envelope.h"
#include "api/views/json/job_json.h"
#include "model/lists.h"

namespace bulkhead::api::inline views {
namespace {

struct StepsUse {
  std::vector<uint32_t> cpus;
  uint64_t memory_mb = 0;
};

std::map<std::string_view, StepsUse> use_by_node(const JobView& view) {
  std::map<std::string_view, StepsUse> used;
  for (const Step& step : view.steps) {
    if (step.id == kBatchStep || step.end_time != 0 || step.overlaps) continue;
    for (const NodeShare& share : step.shares) {
      StepsUse& use = used[share.node];
      use.cpus.insert(use.cpus.end(), share.cpus.begin(), share.cpus.end());
      use.memory_mb += share.memory_mb;
    }
  }
  for (auto& [node, use] : used) sort_without_repeats(use.cpus);
  return used;
}

// "CR_CORE_MEMORY" gives CORE.
std::vector<std::string> select_type(const ClusterView* site) {
  if (site == nullptr) return {};
  const std::string_view parameters = setting(*site, "SelectTypeParameters");
  if (parameters.starts_with("CR_SOCKET")) return {"SOCKET"};
  return {parameters.starts_with("CR_CORE") ? "CORE" : "CPU"};
}

void write_sockets(Document& out, const NodeSpec* node, const NodeShare& share) {
  out.open_list("sockets");
  const uint32_t cores = node != nullptr ? node->sockets * node->cores_per_socket : 0;
  std::vector<bool> is_held(cores);
  for (const uint32_t cpu : share.cpus) {
    if (node != nullptr && cpu < node->cpus) is_held[uint64_t{cpu} * cores / node->cpus] = true;
  }
  for (uint32_t socket = 0; node != nullptr && socket < node->sockets; ++socket) {
    out.open_object();
    out.number("index", socket);
    out.open_list("cores");
    for (uint32_t core = 0; core < node->cores_per_socket; ++core) {
      out.object("", [&] {
        out.number("index", core);
        out.word("status",
                 is_held[socket * node->cores_per_socket + core] ? "ALLOCATED" : "UNALLOCATED");
      });
    }
    out.close();
    out.close();
  }
  out.close();
}

}  // namespace

void write_job_resources(Document& out, const JobRow& row) {
  if (row.shares() == nullptr) return out.null("job_resources");
  const Resources& request = row.request();
  std::map<std::string_view, StepsUse> used = use_by_node(*row.view);
  out.open_object("job_resources");
  out.texts("select_type", select_type(row.context->site()));
  out.number("cpus", row.cpu_count());
  write_amount(out, "threads_per_core", unless_zero(request.threads_per_core));
  out.number("nodes/count", row.node_count());
  out.texts("nodes/select_type", {request.exclusive       ? "RESERVED"
                                  : request.oversubscribe ? "AVAILABLE"
                                                          : "ONE_ROW"});
  out.text("nodes/list", row.nodes());
  out.flag("nodes/whole", request.exclusive);
  out.objects("nodes/allocation", *row.shares(), [&](const NodeShare& share) {
    out.number("index", &share - row.shares()->data());
    out.text("name", share.node);
    out.number("cpus/count", share.cpus.size());
    out.number("cpus/used", used[share.node].cpus.size());
    out.number("memory/used", used[share.node].memory_mb);
    out.number("memory/allocated", share.memory_mb);
    write_sockets(out, row.context->node(share.node), share);
  });
  out.close();
}

}  // namespace bulkhead::api::inline views
