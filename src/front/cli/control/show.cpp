#include <algorithm>

#include "api/views/json/cluster_json.h"
#include "api/views/selection.h"
#include "base/environment.h"
#include "base/files.h"
#include "base/hostlist.h"
#include "front/cli/accounts/limits_in_use.h"
#include "front/cli/control/records.h"
#include "front/cli/control/verbs.h"
#include "front/cli/listing/queries.h"
#include "front/cli/print_document.h"
#include "front/console/console.h"

namespace bulkhead::front::inline cli {
namespace {

RecordStyle style_of(const VerbCall& call) {
  return {.one_line = call.line.has("oneliner"), .details = call.line.has("details")};
}

// Slurm prints this on standard output, where it would spoil a document.
Failure not_found(const VerbCall& call, std::string_view kind, const std::string& name) {
  const std::string text = format("{} {} not found", kind, printable(name));
  if (wants_document(call.line)) return fail_bare(text);
  if (!call.line.has("quiet")) print(text + '\n');
  return already_reported();
}

void print_update_time(const VerbCall& call, UnixTime time, size_t records) {
  if (!call.line.has("verbose") || wants_document(call.line)) return;
  print(format("last_update_time={}, records={}\n", api::time_cell(time, "Unknown").text, records));
}

Result<> show_jobs(const VerbCall& call, const std::string& ids) {
  ListJobs listing{.with_recently_ended = true, .with_estimates = true};
  BH_LET(listing.filter.jobs, api::parse_job_selectors(ids));
  ListJobs fetched = listing;
  fetched.with_steps = wants_document(call.line);  // it tells how much of each node they use
  BH_LET(const JobPage queue, fetch_queue(call.session, fetched));
  const api::RowContext context = listing_context(call.session, queue);
  const std::vector<api::JobRow> rows = job_rows(queue, listing, context);
  print_update_time(call, queue.now, rows.size());
  if (wants_document(call.line)) {
    BH_TRY(print_queue_document(call.line, context, rows, false));
  } else {
    if (rows.empty() && ids.empty() && !call.line.has("quiet")) print("No jobs in the system\n");
    for (const api::JobRow& row : rows) print(job_record(row, style_of(call)));
  }
  if (ids.empty() || (!rows.empty() && queue.unknown.empty())) return {};
  return complain(call, "slurm_load_jobs error: ", {.message = kInvalidJobId});
}

Result<> show_steps(const VerbCall& call, const std::string& ids) {
  ListJobs listing{.with_steps = true};
  BH_LET(listing.filter.jobs, api::parse_job_selectors(ids));
  BH_LET(const JobPage queue, fetch_queue(call.session, listing));
  const api::RowContext context = listing_context(call.session, queue);
  const std::vector<api::JobRow> rows = job_rows(queue, listing, context);
  if (rows.empty() && !queue.unknown.empty())
    return fail("cannot list the steps of {}: {}", ids, RefusalMessage(kInvalidJobId).text);
  print_update_time(call, queue.now, rows.size());
  if (wants_document(call.line)) return print_queue_document(call.line, context, rows, true);
  if (rows.empty() && !ids.empty()) return not_found(call, "Job step", ids);
  if (rows.empty() && !call.line.has("quiet")) print("No job steps in the system\n");
  for (const api::JobRow& row : rows) print(step_record(row, style_of(call)));
  return {};
}

// How one kind of the cluster's parts is shown.
template <class Part>
struct PartKind {
  std::string_view list_name;
  std::string_view when_none;
  std::string (*record)(const api::ListedCluster&, const Part&, RecordStyle);
  void (*write)(api::Document&, const api::ListedCluster&, const Part&);

  Result<> show(const VerbCall& call, const api::ListedCluster& cluster,
                const std::vector<const Part*>& parts) const {
    if (wants_document(call.line)) {
      return print_list(call.line, cluster, list_name, parts,
                        [&](api::Document& out, const Part* part) { write(out, cluster, *part); });
    }
    print_update_time(call, cluster.now, parts.size());
    if (parts.empty() && !call.line.has("quiet")) print(when_none);
    for (const Part* part : parts) print(record(cluster, *part, style_of(call)));
    return {};
  }
};

// The one with this name, or all.
template <class Part>
std::vector<const Part*> named(const std::vector<Part>& all, const std::string& name) {
  std::vector<const Part*> parts;
  for (const Part& part : all) {
    if (name.empty() || part.name == name) parts.push_back(&part);
  }
  return parts;
}

Result<> show_nodes(const VerbCall& call, const std::string& hosts) {
  constexpr PartKind<api::ListedNode> kKind = {"nodes", "", node_record, api::write_node};
  BH_LET(const api::ListedCluster cluster, fetch_cluster(call.session));
  std::vector<const api::ListedNode*> nodes;
  if (hosts.empty()) {
    for (const api::ListedNode& node : cluster.listed) {
      if (!api::is_future(node) || call.line.has("future")) nodes.push_back(&node);
    }
    return kKind.show(call, cluster, nodes);
  }
  BH_LET(const std::vector<std::string> names, expand_hostlist(hosts));
  std::vector<std::string> unknown;
  for (const std::string& name : names) {
    const api::ListedNode* node = cluster.find_node(name);
    if (node != nullptr) nodes.push_back(node);
    if (node == nullptr) unknown.push_back(name);
  }
  Result<> outcome = kKind.show(call, cluster, nodes);
  for (const std::string& name : unknown) outcome = not_found(call, "Node", name);
  return outcome;
}

Result<> show_partitions(const VerbCall& call, const std::string& name) {
  constexpr PartKind<Partition> kKind = {"partitions", "No partitions in the system\n",
                                         partition_record, api::write_partition};
  BH_LET(const api::ListedCluster cluster, fetch_cluster(call.session));
  std::vector<const Partition*> partitions = named(cluster.partitions, name);
  if (!name.empty() && partitions.empty()) return not_found(call, "Partition", name);
  if (name.empty() && !shows_hidden(call.line)) {
    std::erase_if(partitions,
                  [](const Partition* partition) { return api::is_out_of_sight(*partition); });
  }
  return kKind.show(call, cluster, partitions);
}

Result<> show_reservations(const VerbCall& call, const std::string& name) {
  constexpr PartKind<Reservation> kKind = {"reservations", "No reservations in the system\n",
                                           reservation_record, api::write_reservation};
  BH_LET(const api::ListedCluster cluster, fetch_cluster(call.session));
  const std::vector<const Reservation*> reservations = named(cluster.reservations, name);
  if (!name.empty() && reservations.empty()) return not_found(call, "Reservation", name);
  return kKind.show(call, cluster, reservations);
}

Result<> show_licenses(const VerbCall& call, const std::string& name) {
  BH_LET(const api::ListedCluster cluster, fetch_site(call.session));
  const PartKind<LicenseView> kind = {
      "licenses", cluster.licenses.empty() ? "No licenses configured in Slurm.\n" : "",
      license_record, api::write_license};
  return kind.show(call, cluster, named(cluster.licenses, name));
}

Result<> show_hostnames(const VerbCall& /*call*/, const std::string& hosts) {
  std::optional<std::string> text = hosts;
  if (hosts.empty()) text = get_variable("SLURM_JOB_NODELIST");
  if (!text) text = get_variable("SLURM_NODELIST");
  if (!text) return fail("host list is empty");
  BH_LET(const std::vector<std::string> names, expand_hostlist(*text));
  for (const std::string& name : names) print(printable(name) + '\n');
  return {};
}

// An absolute path names a file of host names.
template <bool sorted>
Result<> show_hostlist(const VerbCall& /*call*/, const std::string& hosts) {
  if (hosts.empty()) return fail("host list is empty");
  std::string text = hosts;
  if (hosts.starts_with('/')) {
    BH_LET(const std::string raw, read_file(hosts));
    const std::string content = clean_line_ends(raw);
    const std::vector<std::string_view> words = split_words(content);
    text = join({words.begin(), words.end()}, ",");
  }
  BH_LET(std::vector<std::string> names, expand_hostlist(text));
  if (sorted) sort_hosts(names);
  return finish_with(printable(fold_hostlist(names)) + '\n');
}

// Slurm prints nothing for a cluster that is in no federation, and no cluster here is in one.
Result<> show_federation(const VerbCall&, const std::string&) { return {}; }

struct Entity {
  std::string_view name;
  size_t shortest;
  Result<> (*show)(const VerbCall&, const std::string& argument);
  bool has_document = true;
};

constexpr Entity kEntities[] = {
    {"config", 1, show_config, false},
    {"daemons", 1, show_daemons, false},
    {"federation", 1, show_federation, false},
    {"hostlist", 5, show_hostlist<false>, false},
    {"hostlistsorted", 9, show_hostlist<true>, false},
    {"hostnames", 5, show_hostnames, false},
    {"jobid", 1, show_jobs},
    {"jobs", 4, show_jobs},
    {"licenses", 1, show_licenses},
    {"nodename", 1, show_nodes},
    {"nodes", 5, show_nodes},
    {"partitionname", 1, show_partitions},
    {"partitions", 10, show_partitions},
    {"reservationname", 1, show_reservations},
    {"reservations", 12, show_reservations},
    {"slurmd", 2, show_agent, false},
    {"steps", 2, show_steps},
};

}  // namespace

CatalogueList show_entities() {
  CatalogueList list = catalogue_list("What `show` takes", kEntities);
  list.fields.insert(list.fields.begin(), {"assoc_mgr"});
  return list;
}

Result<> scontrol_show(const VerbCall& call) {
  if (call.words.empty()) return fail("too few arguments for keyword:show");
  // Both "job 12" and "job=12".
  const std::string& first = call.words.front();
  const std::string name = first.substr(0, first.find('='));
  if (api::abbreviates(first, "assoc_mgr", 2) || api::abbreviates(first, "cache", 2)) {
    if (wants_document(call.line)) return fail("show assoc_mgr has no --json or --yaml");
    return show_limits_in_use(call.session, call.words.subspan(1), call.line.has("oneliner"));
  }
  const bool has_value = name.size() < first.size();
  if (call.words.size() > (has_value ? 1U : 2U)) return fail("too many arguments for keyword:show");
  std::string argument = call.words.size() == 2 ? call.words[1] : "";
  if (has_value) argument = first.substr(name.size() + 1);
  for (const Entity& entity : kEntities) {
    if (!api::abbreviates(name, entity.name, entity.shortest)) continue;
    if (wants_document(call.line) && !entity.has_document)
      return fail("show {} has no --json or --yaml", entity.name);
    return entity.show(call, argument);
  }
  return fail_bare(format("invalid entity:{} for keyword:show ", name));
}

}  // namespace bulkhead::front::inline cli
