#include "front/cli/listing/node_groups.h"

#include <map>
#include <set>

#include "api/views/site.h"
#include "model/lists.h"

namespace bulkhead::front::inline cli {
namespace {

bool shows_partition(const NodeChoice& choice, const Partition& partition) {
  if (choice.partitions.empty()) return choice.with_hidden || !api::is_out_of_sight(partition);
  return holds(choice.partitions, partition.name);
}

bool shows_state(const NodeChoice& choice, const api::ListedNode& node) {
  if (api::is_future(node) && !choice.with_future) return false;
  if (choice.only_with_reason && (api::takes_jobs(node) || api::node_reason(node).empty()))
    return false;
  if (choice.responding && *choice.responding != node.responding) return false;
  return choice.states.empty() || std::ranges::any_of(choice.states, [&](const std::string& state) {
           return api::node_is_in_state(node, state).value_or(false);
         });
}

std::map<std::string_view, const api::ListedNode*> chosen_nodes(const api::ListedCluster& cluster,
                                                                const NodeChoice& choice) {
  const std::set<std::string_view> named(choice.nodes.begin(), choice.nodes.end());
  std::map<std::string_view, const api::ListedNode*> chosen;
  for (const api::ListedNode& node : cluster.listed) {
    if ((named.empty() || named.contains(node.spec.name)) && shows_state(choice, node))
      chosen[node.spec.name] = &node;
  }
  return chosen;
}

std::string line_key(const api::NodeRow& single, const NodeChoice& choice,
                     const Table<api::NodeRow>& table) {
  if (choice.line_per_node) return single.partition->name + '\0' + single.nodes.front()->spec.name;
  std::string key;
  for (const Field<api::NodeRow>* field : table.fields) {
    if (parts_nodes(*field, choice.exact)) key += field->get(single).text + '\0';
  }
  return key;
}

}  // namespace

std::vector<api::NodeRow> group_nodes(const api::ListedCluster& cluster, const NodeChoice& choice,
                                      const Table<api::NodeRow>& table) {
  const auto chosen = chosen_nodes(cluster, choice);
  const bool lists_partitions =
      !choice.line_per_node && !choice.only_with_reason && table.shows_any("PR");
  std::vector<api::NodeRow> rows;
  std::map<std::string, size_t> row_of_key;
  for (const Partition& partition : cluster.partitions) {
    if (!shows_partition(choice, partition)) continue;
    const size_t rows_before = rows.size();
    for (const std::string& name : partition.nodes) {
      const auto node = chosen.find(name);
      if (node == chosen.end()) continue;
      const api::NodeRow single{&cluster, &partition, {node->second}};
      const auto [row, is_new] =
          row_of_key.try_emplace(line_key(single, choice, table), rows.size());
      if (is_new) rows.push_back({&cluster, &partition});
      rows[row->second].nodes.push_back(node->second);
    }
    if (lists_partitions && rows.size() == rows_before) rows.push_back({&cluster, &partition});
  }
  // A node reaches a line once for each of its partitions that the line covers.
  for (api::NodeRow& row : rows) sort_without_repeats(row.nodes);
  return rows;
}

}  // namespace bulkhead::front::inline cli
