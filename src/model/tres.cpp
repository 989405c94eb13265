#include "model/tres.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "base/scanning.h"
#include "base/text.h"
#include "model/gpu_request.h"
#include "model/lists.h"

namespace bulkhead::inline model {
namespace {

void add_gres(Tres& tres, const std::vector<Counted>& gres) {
  for (const Counted& item : gres) {
    tres["gres/" + item.name] += item.count;
    if (!item.type.empty()) tres["gres/" + item.name + ":" + item.type] += item.count;
  }
}

void add_licenses(Tres& tres, const Resources& request) {
  for (const Counted& item : request.licenses) tres["license/" + item.name] += item.count;
}

constexpr double kLargestWeight = 1e12;
constexpr std::array<std::string_view, 7> kUncountedKinds{"bb", "billing", "energy", "fs",
                                                          "ic", "pages",   "vmem"};

std::string_view without_spaces(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

// "0.25G" is a quarter for each gigabyte. Memory is counted in megabytes, and all else in ones.
std::optional<double> parse_weight(std::string_view text, bool is_memory) {
  constexpr std::string_view kUnits = "KkMmGgTtPp";
  const size_t unit = text.empty() ? text.npos : kUnits.find(text.back());
  if (unit != text.npos) text.remove_suffix(1);
  const auto number = parse_number<double>(text);
  if (!number || !(std::abs(*number) <= kLargestWeight)) return std::nullopt;
  if (unit == text.npos) return number;
  return std::ldexp(*number, -10 * (static_cast<int>(unit / 2) + (is_memory ? -1 : 1)));
}

}  // namespace

Tres requested_tres(const Resources& request) {
  const uint64_t nodes = least_nodes(request);
  const uint64_t gpus = least_gpus(request);
  const uint64_t cpus = least_cpus(request);
  const uint64_t memory =
      request.memory_per_node_mb.value_or(0) * nodes + request.memory_per_cpu_mb.value_or(0) * cpus;
  Tres tres{
      {"cpu", cpus}, {"mem", std::max(memory, gpus * request.memory_per_gpu_mb)}, {"node", nodes}};
  add_gres(tres, least_gres(request));
  add_licenses(tres, request);
  return tres;
}

Tres allocated_tres(const Resources& request, const std::vector<NodeShare>& shares) {
  Tres tres{{"cpu", total_cpus(shares)}, {"mem", total_memory_mb(shares)}, {"node", shares.size()}};
  for (const NodeShare& share : shares) add_gres(tres, share.gres);
  add_licenses(tres, request);
  return tres;
}

uint64_t billing_of(const Tres& tres, const Partition& partition, const PriorityPolicy& policy) {
  if (partition.billing_weights.empty()) return tres.at("cpu");
  double of_nodes = 0;
  double of_licenses = 0;
  for (const auto& [name, weight] : partition.billing_weights) {
    const auto amount = tres.find(name);
    if (amount == tres.end()) continue;
    const double cost = weight * static_cast<double>(amount->second);
    if (name.starts_with("license/")) {
      of_licenses += cost;
    } else {
      of_nodes = policy.bills_largest ? std::max(of_nodes, cost) : of_nodes + cost;
    }
  }
  return static_cast<uint64_t>(std::max(0.0, of_nodes + of_licenses));
}

TresItems in_queue_order(const Tres& tres) {
  TresItems items;
  for (const std::string_view name : {"cpu", "mem", "node", "billing"}) {
    if (const auto item = tres.find(name); item != tres.end()) items.emplace_back(*item);
  }
  for (const auto& item : tres) {
    if (item.first.find('/') != std::string::npos) items.emplace_back(item);
  }
  return items;
}

std::string list_tres(const TresItems& items,
                      const std::function<std::string(uint64_t megabytes)>& write_memory) {
  std::vector<std::string> words;
  for (const auto& [name, count] : items)
    words.push_back(name + '=' + (name == "mem" ? write_memory(count) : std::to_string(count)));
  return join(words, ",");
}

tl::expected<WeightList, std::string> parse_tres_weights(std::string_view text) {
  WeightList list;
  while (!text.empty()) {
    std::string_view item = take_piece(text, ",");
    const std::string name(without_spaces(take_piece(item, "=")));
    const std::string kind = to_lower(name.substr(0, name.find('/')));
    const std::string rest = name.substr(kind.size());
    const std::optional<double> weight = parse_weight(without_spaces(item), kind == "mem");
    if (!weight) return tl::unexpected<std::string>("expected NAME=NUMBER");
    if (rest.empty() ? kind == "cpu" || kind == "mem" || kind == "node"
                     : rest.size() > 1 && (kind == "gres" || kind == "license")) {
      list.weights.push_back({kind + rest, *weight});
    } else if (holds(kUncountedKinds, kind)) {
      list.uncounted.push_back(name);
    } else {
      return tl::unexpected("expected CPU, Mem, Node, GRES/NAME or License/NAME, not " + name);
    }
  }
  return list;
}

}  // namespace bulkhead::inline model
