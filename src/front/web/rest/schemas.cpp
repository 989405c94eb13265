// The replies' schemas are read off examples, which the replies' own code writes for a cluster in
// which every list has an item. So no member is described twice.
#include <memory>

#include "api/views/json/cluster_json.h"
#include "api/views/json/envelope.h"
#include "api/views/json/job_json.h"
#include "api/views/json/status_json.h"
#include "front/web/openapi.h"
#include "front/web/rest/job_fields.h"
#include "front/web/rest/operations.h"

namespace bulkhead::front::inline web {
namespace {

std::vector<JobView> example_jobs() {
  const auto spec = std::make_shared<JobSpec>();
  spec->user = "user";
  spec->resources.exclusive = true;
  const std::vector<NodeShare> shares{{.node = "n1", .tasks = 1, .cpus = {0}, .memory_mb = 1}};
  JobView running{.job = {.id = 1, .state = JobState::kRunning, .spec = spec}};
  running.job.run.emplace().allocation.shares = shares;
  running.steps.push_back({.shares = shares, .usage = {.read_bytes = 0, .written_bytes = 0}});
  return {running, {.job = {.id = 2, .spec = std::make_shared<JobSpec>()}}};
}

api::ListedCluster example_cluster() {
  ClusterView view;
  view.nodes.emplace_back().spec.name = "n1";
  view.partitions.emplace_back();
  view.reservations.emplace_back();
  view.licenses.emplace_back();
  return api::ListedCluster(std::move(view));
}

struct ReplyExamples {
  bool is_old;
  std::map<std::string, std::string>& texts;

  void add(std::string_view name, const std::function<void(SlurmReply&)>& write) {
    SlurmReply reply({"", is_old}, {}, "");
    write(reply);
    reply.warnings().emplace_back();
    texts[format("{}{}", is_old ? "old_" : "", name)] = reply.finish({Refusal()});
  }

  void add_listing(std::string_view name, ItemKind kind,
                   const std::function<void(api::Document&)>& write) {
    add(name, [&](SlurmReply& reply) {
      reply.out().open_list(name);
      reply.add_object("", kind, write);
      kind == ItemKind::kPing ? reply.out().close() : reply.end_listing(0);
    });
  }

  void add_jobs(std::string_view name, void (*write)(api::Document&, const api::JobRow&)) {
    add(name, [&](SlurmReply& reply) {
      const NodeSpec node;
      const api::RowContext context{.node = [&](std::string_view) { return &node; }};
      reply.out().open_list("jobs");
      for (const JobView& view : example_jobs())
        reply.add_object("", ItemKind::kJob, [&](api::Document& out) {
          write(out, {&context, &view});
        });
      reply.end_listing(0);
      if (name == "jobs" && !is_old) api::write_amount(reply.out(), "last_backfill", std::nullopt);
    });
  }
};

}  // namespace

std::map<std::string, std::string> slurm_reply_examples() {
  std::map<std::string, std::string> texts;
  const api::ListedCluster cluster = example_cluster();
  const Diagnostics figures{.memory_bytes = {Figure()},
                            .requests_by_kind = {RequestTally()},
                            .requests_by_user = {RequestTally()}};
  for (const bool is_old : {false, true}) {
    ReplyExamples examples{is_old, texts};
    examples.add("done", [](SlurmReply&) {});
    examples.add("submitted", [](SlurmReply& reply) { reply.add_submitted({}); });
    examples.add("signalled", [](SlurmReply& reply) { reply.add_statuses({{Unchanged()}}); });
    examples.add("statistics", [&](SlurmReply& reply) {
      reply.add_object("statistics", ItemKind::kOther,
                       [&](api::Document& out) { api::write_statistics(out, figures); });
    });
    examples.add_jobs("jobs", api::write_queued_job);
    examples.add_listing("pings", ItemKind::kPing,
                         [](api::Document& out) { api::write_ping(out, {}, {}); });
    examples.add_listing("nodes", ItemKind::kNode, [&](api::Document& out) {
      api::write_node(out, cluster, cluster.listed[0]);
    });
    examples.add_listing("partitions", ItemKind::kPartition, [&](api::Document& out) {
      api::write_partition(out, cluster, cluster.partitions[0]);
    });
    examples.add_listing("reservations", ItemKind::kOther, [&](api::Document& out) {
      api::write_reservation(out, cluster, cluster.reservations[0]);
    });
    if (is_old) continue;
    examples.add_jobs("history", api::write_job_record);
    examples.add_listing("licenses", ItemKind::kOther, [&](api::Document& out) {
      api::write_license(out, cluster, cluster.licenses[0]);
    });
  }
  return texts;
}

std::map<std::string, std::string> slurm_request_schemas() {
  return {
      {"amount", R"({"type": "object", "properties": {"set": {"type": "boolean"},
          "infinite": {"type": "boolean"}, "number": {"type": "integer"}}})"},
      {"job_description", job_description_schema()},
      {"submission",
       format(
           R"({{"type": "object", "properties": {{"script": {{"type": "string"}}, "job": {}}}}})",
           schema_reference("job_description"))},
      {"job_selection", R"({"type": "object", "additionalProperties": false, "properties": {
          "jobs": {"type": "array", "items": {"type": "string"}},
          "job_state": {"type": "array", "items": {"type": "string"}},
          "nodes": {"type": "array", "items": {"type": "string"}},
          "flags": {"type": "array", "items": {"type": "string"}},
          "account": {"type": "string"}, "job_name": {"type": "string"},
          "partition": {"type": "string"}, "qos": {"type": "string"},
          "reservation": {"type": "string"}, "signal": {"type": "string"},
          "user_id": {"type": "string"}, "user_name": {"type": "string"},
          "wckey": {"type": "string"}}})"},
      {"node_update", R"({"type": "object", "additionalProperties": false, "properties": {
          "state": {"type": "array", "maxItems": 1, "items": {"type": "string"}},
          "features": {"type": "array", "items": {"type": "string"}},
          "features_act": {"type": "array", "items": {"type": "string"}},
          "reason": {"type": "string"}, "comment": {"type": "string"},
          "weight": {"$ref": "#/components/schemas/amount"}}})"},
  };
}

}  // namespace bulkhead::front::inline web
