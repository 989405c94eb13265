#include "api/views/listed_nodes.h"
#include "base/result.h"
#include "base/text.h"
#include "front/page/job_search.h"
#include "front/page/page_data.h"

namespace bulkhead::front::inline page {
namespace {

// What is rare is left out where it is absent, as a map has thousands of these.
void write_tile(api::Document& out, const api::ListedNode& node) {
  out.text("name", node.spec.name);
  out.text("state", api::node_state_name(node));
  out.text("partitions", join(node.partitions, ","));
  out.number("cpus", node.spec.cpus);
  out.number("allocated_cpus", node.allocated_cpus);
  out.number("memory_mb", node.spec.memory_mb);
  out.number("allocated_mb", node.allocated_memory_mb);
  if (!node.responding) out.flag("is_silent", true);
  if (node.withheld_memory_mb != 0) out.number("withheld_mb", node.withheld_memory_mb);
  if (const std::string reason = api::node_reason(node); !reason.empty())
    out.text("reason", reason);
}

void write_particulars(api::Document& out, const api::ListedNode& node) {
  out.text("features", join(node.spec.features, ", "));
  out.text("gres", to_string(node.spec.gres));
  out.text("gres_in_use", api::gres_in_use(node));
  out.text("reservation", node.reservation);
  out.text("comment", node.record.comment);
  if (!node.record.reason.empty()) out.number("reason_time", node.record.reason_time);
  if (!node.readings) return;
  out.real("readings/load", node.readings->load);
  out.number("readings/free_memory_mb", node.readings->free_memory_mb);
  out.number("readings/boot_time", node.readings->boot_time);
}

void write_moment(api::Document& out, const LedgerMoment& moment) {
  out.number("time", moment.time);
  out.number("unreclaimable_bytes", moment.unreclaimable_bytes);
  out.number("lazy_bytes", moment.lazy_bytes);
  out.number("lost_bytes", moment.lost_bytes);
  out.number("dying_cgroups", moment.dying_cgroups);
  out.number("jobs", moment.jobs);
}

void write_ledger(api::Document& out, const api::Answer<LedgerView>& ledger) {
  if (!ledger) return out.text("ledger_error", ledger.error().message.text);
  out.open_object("ledger");
  out.object("latest", [&] { write_moment(out, ledger->latest); });
  out.objects("history", ledger->history, [&](const LedgerMoment& it) { write_moment(out, it); });
  out.objects("caches", ledger->caches, [&](const GrownCache& cache) {
    out.text("name", cache.name);
    out.number("lost_bytes", cache.lost_bytes);
  });
  out.objects("suspects", ledger->suspects, [&](const LedgerSuspect& suspect) {
    out.text("job", suspect.job);
    out.text("name", suspect.name);
    out.text("user", suspect.user);
    out.number("bytes", suspect.bytes);
    out.text("confidence", suspect.confidence);
  });
  out.close();
}

}  // namespace

api::Answer<std::string> nodes_data(api::Session& session) {
  BH_LET(const api::ListedCluster cluster, session.ask<ClusterView>(ShowCluster{}));
  api::Document out(api::Document::Syntax::kJson);
  out.open_list("nodes");
  for (const api::ListedNode& node : cluster.listed) {
    if (!api::is_future(node)) out.object("", [&] { write_tile(out, node); });
  }
  out.close();
  return out.finish();
}

api::Answer<std::string> node_data(api::Session& session, const std::string& name,
                                   PageQuery query) {
  BH_LET(const JobSearch search, take_job_search(query, "id"));
  BH_TRY(query.refuse_the_rest());
  BH_LET(const api::ListedCluster cluster, session.ask<ClusterView>(ShowCluster{.nodes = {name}}));
  const api::ListedNode* node = cluster.find_node(name);
  // That kind is the one for what does not exist.
  if (node == nullptr)
    return refuse(format("Node {:.255} not found.", name), "", RefusalKind::kUnknownJob);
  BH_LET(const JobList jobs, list_queue(session, {.filter = {.nodes = {name}}}));
  api::Document out(api::Document::Syntax::kJson);
  write_tile(out, *node);
  write_particulars(out, *node);
  out.object("jobs", [&] { write_found_jobs(out, jobs, search); });
  write_ledger(out, session.ask<LedgerView>(Observation{ShowLedger{name}}));
  return out.finish();
}

}  // namespace bulkhead::front::inline page
