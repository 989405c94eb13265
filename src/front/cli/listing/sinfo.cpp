#include "api/views/json/cluster_json.h"
#include "base/environment.h"
#include "base/hostlist.h"
#include "front/cli/commands.h"
#include "front/cli/listing/node_groups.h"
#include "front/cli/listing/queries.h"
#include "front/cli/print_document.h"
#include "front/console/console.h"

namespace bulkhead::front::inline cli {
namespace {

constexpr Flag kFlags[] = {
    {'a', "all", "", "hidden partitions too", "SINFO_ALL"},
    kClustersFlag,
    {'d', "dead", "", "only nodes that do not respond"},
    {'e', "exact", "", "keep nodes of different sizes on different lines"},
    {'o', "format", "FORMAT", "fields by letter: \"%10P %.6D\" ($SINFO_FORMAT)"},
    {'O', "Format", "LIST", "fields by name: Partition:10,Nodes"},
    {'F', "future", "", "future nodes too"},
    {0, "helpformat", "", "list the letters of -o"},
    {0, "helpFormat", "", "list the names of -O"},
    {0, "hide", "", "no hidden partitions, even for root"},
    kIterateFlag,
    kJsonFlag,
    {'R', "list-reasons", "", "why nodes are down or drained"},
    kLocalFlag,
    {'l', "long", "", "more fields"},
    {0, "noconvert", "", "show memory in megabytes, as always"},
    {'N', "Node", "", "a line for each node and partition"},
    {'n', "nodes", "HOSTS", "only these nodes"},
    {'h', "noheader", "", "leave out the header"},
    {'p', "partition partitions", "LIST", "only these partitions", "SINFO_PARTITION"},
    {'T', "reservation", "", "list the reservations instead"},
    {'r', "responding", "", "only nodes that respond"},
    {'S', "sort", "KEYS", "sort by these fields: P,-t", "SINFO_SORT"},
    {'t', "states", "LIST", "only nodes in these states"},
    {'s', "summarize", "", "a line for each partition"},
    {'v', "verbose", "", "begin with the date"},
    kYamlFlag,
};

constexpr CommandSyntax kSyntax = {
    .summary = "Lists partitions and nodes.",
    .example = "sinfo -N -o '%10N %.6t %.15C %G'",
    .flags = kFlags,
};

FormatChoice choose_format(const CommandLine& line) {
  const bool is_long = line.has("long");
  // A document has every field, so its groups must agree in all but amounts.
  if (wants_document(line))
    return {
        "Partition,StateComplete,Features,Gres,GresUsed,AllocMem,Comment,Reason,TimeStamp,User,"
        "Reservation,CPUs,Memory",
        true};
  if (auto text = line.value("format")) return {*text};
  if (auto text = line.value("Format")) return {*text, true};
  if (line.has("summarize")) return {"%#P %.5a %.10l %.16F %N"};
  if (line.has("Node")) {
    return {is_long ? "%#N %.6D %.#P %.11T %4c %.8z %.6m %.8d %.6w %.8f %20E"
                    : "%#N %.6D %.#P %6t"};
  }
  if (line.has("list-reasons")) return {is_long ? "%20E %12U %19H %6t %N" : "%20E %9u %19H %N"};
  if (is_long) return {"%#P %.5a %.10l %.10s %.4r %.8h %.10g %.6D %.11T %.11i %N"};
  return {get_variable("SINFO_FORMAT").value_or("%#P %.5a %.10l %.6D %.6t %N")};
}

std::string choose_order(const CommandLine& line) {
  if (auto keys = line.value("sort")) return *keys;
  if (line.has("Node")) return "N";
  return line.has("list-reasons") ? "E" : "#P,-t";
}

// --all and --partition exclude each other, but one that was typed wins over the other's variable.
Result<std::vector<std::string>> read_partitions(const CommandLine& line) {
  if (!line.has("all") || !line.has("partition")) return line.list("partition");
  const bool all_was_typed = line.was_typed("all");
  if (all_was_typed == line.was_typed("partition")) {
    return fail("Conflicting options, {}, specified. Please choose one or the other.",
                all_was_typed ? "-a and -p" : "SINFO_ALL and SINFO_PARTITION");
  }
  return all_was_typed ? std::vector<std::string>() : line.list("partition");
}

Result<NodeChoice> read_choice(const CommandLine& line) {
  BH_LET(std::vector<std::string> partitions, read_partitions(line));
  NodeChoice choice{.partitions = std::move(partitions),
                    .states = line.list("states"),
                    .with_hidden = shows_hidden(line),
                    .with_future = line.has("future"),
                    .only_with_reason = line.has("list-reasons"),
                    .line_per_node = line.has("Node"),
                    .exact = line.has("exact")};
  if (line.has("dead") && line.has("responding"))
    return fail("--dead and --responding contradict each other");
  if (line.has("dead") || line.has("responding")) choice.responding = line.has("responding");
  if (const std::string nodes = line.joined("nodes"); !nodes.empty()) {
    BH_LET(choice.nodes, expand_hostlist(nodes));
  }
  for (const std::string& state : choice.states) {
    if (!api::node_is_in_state({}, state).has_value())
      return fail("Bad state string: \"{}\"", state);
  }
  return choice;
}

void print_reservations(const CommandLine& line, const ClusterView& cluster) {
  if (cluster.reservations.empty()) return print("No reservations in the system\n");
  size_t width = std::string_view("RESV_NAME").size();
  for (const Reservation& entry : cluster.reservations) width = std::max(width, entry.name.size());
  const auto print_line = [&](std::string_view name, const auto&... rest) {
    print(printable(format("{:<{}}  {:>8}  {:>19}  {:>19}  {:>11}  {}", name, width, rest...)) +
          '\n');
  };
  if (!line.has("noheader"))
    print_line("RESV_NAME", "STATE", "START_TIME", "END_TIME", "DURATION", "NODELIST");
  for (const Reservation& entry : cluster.reservations) {
    print_line(entry.name, is_active(entry, cluster.now) ? "ACTIVE" : "INACTIVE",
               api::time_cell(entry.start_time, "Unknown").text,
               api::time_cell(entry.end_time, "Unknown").text,
               api::long_duration_cell(entry.end_time - entry.start_time).text,
               api::text_or(fold_hostlist(entry.nodes)));
  }
}

Result<> run_sinfo(const CommandLine& line) {
  if (line.has("helpformat") || line.has("helpFormat"))
    return finish_with(field_help(node_fields(), line.has("helpformat")));
  BH_LET(const NodeChoice choice, read_choice(line));
  BH_LET(Table<api::NodeRow> table, make_table(node_fields(), choose_format(line), "node"));
  api::Session session;
  BH_LET(const std::string named_cluster, check_clusters_flag(session, line));
  return repeat_listing(line, [&]() -> Result<> {
    BH_LET(const api::ListedCluster cluster, fetch_cluster(session));
    if (line.has("reservation")) {
      const auto write = [&](api::Document& out, const Reservation& entry) {
        api::write_reservation(out, cluster, entry);
      };
      if (wants_document(line))
        return print_list(line, cluster, "reservations", cluster.reservations, write);
      print_reservations(line, cluster);
      return {};
    }
    std::vector<api::NodeRow> rows = group_nodes(cluster, choice, table);
    BH_TRY(sort_rows(rows, node_fields(), choose_order(line)));
    if (wants_document(line))
      return print_list(line, cluster, "sinfo", rows, api::write_node_group);
    table.fit_to(rows);
    print_heading(line, named_cluster, table.header());
    for (const api::NodeRow& row : rows) print(table.line(row));
    return {};
  });
}

Catalogue catalogue() { return {catalogue_list("Fields", node_fields())}; }

}  // namespace

constexpr Command kSinfoCommand{"sinfo", &kSyntax, run_sinfo, catalogue};

}  // namespace bulkhead::front::inline cli
