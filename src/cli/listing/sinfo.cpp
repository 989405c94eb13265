#include "base/environment.h"
#include "base/hostlist.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/listing/node_groups.h"
#include "cli/listing/queries.h"

namespace bulkhead {
namespace {

constexpr Flag kFlags[] = {
    {'a', "all", "", "hidden partitions too", "SINFO_ALL"},
    kClustersFlag,
    {'d', "dead", "", "only nodes that do not respond"},
    {'e', "exact", "", "keep nodes of different sizes on different lines"},
    {'o', "format", "FORMAT", "fields by letter: \"%10P %.6D\" ($SINFO_FORMAT)"},
    {'O', "Format", "LIST", "fields by name: Partition:10,Nodes"},
    {'R', "list-reasons", "", "why nodes are down or drained"},
    {'l', "long", "", "more fields"},
    {0, "noconvert", "", "show memory in megabytes, as always"},
    {'N', "Node", "", "a line for each node and partition"},
    {'n', "nodes", "HOSTS", "only these nodes"},
    {'h', "noheader", "", "leave out the header"},
    {'p', "partition partitions", "LIST", "only these partitions", "SINFO_PARTITION"},
    {'r', "responding", "", "only nodes that respond"},
    {'S', "sort", "KEYS", "sort by these fields: P,-t", "SINFO_SORT"},
    {'t', "states", "LIST", "only nodes in these states"},
    {'s', "summarize", "", "a line for each partition"},
};

constexpr CommandSyntax kSyntax = {
    .summary = "Lists partitions and nodes.",
    .example = "sinfo -N -o '%10N %.6t %.15C %G'",
    .flags = kFlags,
    .unsupported = "federation future hide iterate json local reservation verbose yaml",
};

FormatChoice choose_format(const CommandLine& line) {
  const bool is_long = line.has("long");
  if (auto text = line.value("format")) return {*text};
  if (auto text = line.value("Format")) return {*text, true};
  if (line.has("summarize")) return {"%#P %.5a %.10l %.16F %N"};
  if (line.has("Node")) {
    return {is_long ? "%#N %.6D %.#P %.11T %4c %.8z %.6m %.8d %.6w %.8f %20E"
                    : "%#N %.6D %.#P %6t"};
  }
  if (line.has("list-reasons")) return {is_long ? "%20E %12U %19H %6t %N" : "%20E %9u %19H %N"};
  if (is_long) return {"%#P %.5a %.10l %.10s %.4r %.8h %.10g %.6D %.11T %N"};
  return {get_variable("SINFO_FORMAT").value_or("%#P %.5a %.10l %.6D %.6t %N")};
}

std::string choose_order(const CommandLine& line) {
  if (auto keys = line.value("sort")) return *keys;
  if (line.has("Node")) return "N";
  return line.has("list-reasons") ? "E" : "#P,-t";
}

Result<NodeChoice> read_choice(const CommandLine& line) {
  NodeChoice choice{.partitions = line.list("partition"),
                    .states = line.list("states"),
                    .with_hidden = line.has("all"),
                    .only_with_reason = line.has("list-reasons"),
                    .line_per_node = line.has("Node"),
                    .exact = line.has("exact")};
  if (line.has("dead") && line.has("responding")) {
    return fail("--dead and --responding contradict each other");
  }
  if (line.has("dead") || line.has("responding")) choice.responding = line.has("responding");
  if (const std::string nodes = line.joined("nodes"); !nodes.empty()) {
    BH_LET(choice.nodes, expand_hostlist(nodes));
  }
  for (const std::string& state : choice.states) {
    if (!node_is_in_state({}, state).has_value()) return fail("Bad state string: \"{}\"", state);
  }
  return choice;
}

Result<> run_sinfo(const CommandLine& line) {
  BH_LET(const NodeChoice choice, read_choice(line));
  BH_LET(Table<NodeRow> table, make_table(node_fields(), choose_format(line), "node"));
  Session session;
  BH_LET(const std::string named_cluster, check_clusters_flag(session, line));
  BH_LET(ClusterView cluster, fetch_cluster(session));
  sort_cluster_nodes(cluster);
  std::vector<NodeRow> rows = group_nodes(cluster, choice, table);
  BH_TRY(sort_rows(rows, node_fields(), choose_order(line)));
  table.fit_to(rows);
  if (!line.has("noheader")) {
    if (line.has("long")) print(date_line());
    if (!named_cluster.empty()) print(format("CLUSTER: {}\n", named_cluster));
    print(table.header());
  }
  for (const NodeRow& row : rows) print(table.line(row));
  return {};
}

}  // namespace

int sinfo_main(int argc, char** argv) { return run_with_flags(kSyntax, argc, argv, run_sinfo); }

}  // namespace bulkhead
