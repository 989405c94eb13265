#include "api/views/tres_text.h"
#include "model/system_cpus.h"

#include <algorithm>
#include <map>
#include <string_view>

#include "model/gpu_request.h"

namespace bulkhead::api::inline views {
namespace {

bool is_tracked(std::string_view name, const ClusterView* site) {
  if (name.find('/') == std::string_view::npos || name == "gres/gpu") return true;
  if (site == nullptr) return false;
  return std::ranges::any_of(
      split(setting(*site, "AccountingStorageTRES"), ','),
      [&](std::string_view item) { return equals_ignoring_case(trim(item), name); });
}

// Leaves out memory that is not reserved, and the generic resources and licenses that
// AccountingStorageTRES does not name. GPUs stay, as at most sites.
Tres tracked_tres(Tres tres, const ClusterView* site) {
  std::erase_if(tres, [&](const auto& item) {
    return item.first == "mem" ? item.second == 0 : !is_tracked(item.first, site);
  });
  return tres;
}

void add_gres(Tres& tres, const std::vector<Counted>& gres) {
  for (const Counted& item : gres) {
    if (item.count == 0) continue;
    tres["gres/" + item.name] += item.count;
    if (!item.type.empty()) tres[format("gres/{}:{}", item.name, item.type)] += item.count;
  }
}

// A step that asks for none of a kind of generic resource has all of the job's on its nodes.
void add_inherited_gres(Tres& tres, const Step& step, const Run& run) {
  std::map<std::string_view, const NodeShare*> of_step;
  for (const NodeShare& share : step.shares) of_step[share.node] = &share;
  for (const NodeShare& whole : run.allocation.shares) {
    const auto share = of_step.find(whole.node);
    if (share == of_step.end()) continue;
    for (const Counted& item : whole.gres) {
      if (std::ranges::count(share->second->gres, item.name, &Counted::name) == 0)
        add_gres(tres, {item});
    }
  }
}

// By the weights of the first partition that the job may run in.
void add_billing(Tres& tres, const JobRow& row) {
  const ClusterView* site = row.context->site();
  if (site == nullptr) return;
  const std::string& names = partition_of(row.job());
  const Partition* partition = find_partition(*site, names.substr(0, names.find(',')));
  tres["billing"] = billing_of(tres, partition ? *partition : Partition(), site->priority);
}

std::string per_gpu_text(uint64_t amount) {
  return amount != 0 ? format("gres/gpu:{}", amount) : "";
}

}  // namespace

std::string cpus_per_tres_text(const Resources& request) {
  return per_gpu_text(request.cpus_per_gpu);
}

std::string memory_per_tres_text(const Resources& request) {
  return per_gpu_text(request.memory_per_gpu_mb);
}

std::string asked_per_task_text(const Resources& request) {
  return tres_per_task_text(request.cpus_per_task, gres_per_task(request));
}

Tres requested_tres(const JobRow& row) {
  Tres tres = requested_tres(row.request());
  add_billing(tres, row);
  return tracked_tres(std::move(tres), row.context->site());
}

Tres allocated_tres(const JobRow& row) {
  if (row.shares() == nullptr) return {};
  Tres tres = allocated_tres(row.step != nullptr ? Resources() : row.request(), *row.shares());
  if (row.step == nullptr && row.job().run->allocation.billing != 0) {
    tres["billing"] = row.job().run->allocation.billing;
  } else if (row.step == nullptr) {
    add_billing(tres, row);
  } else if (row.job().run) {
    add_inherited_gres(tres, *row.step, *row.job().run);
  }
  return tracked_tres(std::move(tres), row.context->site());
}

Tres configured_tres(const std::vector<const NodeSpec*>& nodes, const Partition* partition,
                     const ClusterView& cluster) {
  Tres tres{{"cpu", 0}};
  for (const NodeSpec* node : nodes) {
    tres["cpu"] += effective_cpus(*node);
    tres["mem"] += node->memory_mb;
    add_gres(tres, node->gres);
  }
  if (partition != nullptr) tres["node"] = nodes.size();
  tres["billing"] = billing_of(tres, partition ? *partition : Partition(), cluster.priority);
  return tracked_tres(std::move(tres), &cluster);
}

Tres tres_in_use(const NodeView& node, const ClusterView& cluster) {
  if (node.allocated_cpus == 0) return {};
  Tres tres{{"cpu", node.allocated_cpus}, {"mem", node.allocated_memory_mb}};
  add_gres(tres, node.allocated_gres);
  return tracked_tres(std::move(tres), &cluster);
}

std::string tres_text(const Tres& tres, TresOrder order, SizeStyle sizes) {
  auto items = in_queue_order(tres);
  if (order == TresOrder::kAccounting) std::sort(items.begin(), items.end());
  return list_tres(items, [&](uint64_t size) { return size_cell(size, 'M', sizes).text; });
}

std::string weights_text(const std::vector<TresWeight>& weights) {
  std::vector<std::string> words;
  for (const auto& [name, weight] : weights) {
    std::string value = format("{}", weight);
    const std::string per_gigabyte = format("{}G", weight * 1024);
    if (name == "mem" && per_gigabyte.size() < value.size()) value = per_gigabyte;
    const size_t capitals = name == "cpu" ? 3 : name.starts_with("gres/") ? 4 : 1;
    words.push_back(format("{}{}={}", to_upper(name.substr(0, capitals)),
                           name.substr(std::min(capitals, name.size())), value));
  }
  return join(words, ",");
}

TresParts split_tres(const std::string& tres) {
  const size_t slash = tres.find('/');
  return {tres.substr(0, slash), slash == std::string::npos ? "" : tres.substr(slash + 1)};
}

}  // namespace bulkhead::api::inline views
