// The controller, nodes, partitions, reservations and licenses.
#include <chrono>
#include <memory>
#include <type_traits>
#include <utility>

#include "api/changes/edits.h"
#include "api/views/json/cluster_json.h"
#include "api/views/json/status_json.h"
#include "base/clock.h"
#include "base/text.h"
#include "front/web/rest/json_members.h"
#include "front/web/rest/operations.h"
#include "model/lists.h"

namespace bulkhead::front::inline web {
namespace {

api::Answer<WebResponse> answer_ping(WebCall& call, SlurmReply& reply) {
  const Instant start = SteadyClock::now();
  BH_LET(const ClusterView site, call.session.ask<ClusterView>(ShowCluster{.without_nodes = true}));
  const auto latency =
      std::chrono::duration_cast<std::chrono::microseconds>(SteadyClock::now() - start);
  reply.out().open_list("pings");
  for (const api::Ping& ping : api::pings_of(site))
    reply.add_object("", ItemKind::kPing,
                     [&](api::Document& out) { api::write_ping(out, ping, latency); });
  reply.out().close();
  return reply.respond();
}

api::Answer<WebResponse> answer_diag(WebCall& call, SlurmReply& reply) {
  BH_LET(const Diagnostics figures, call.session.ask<Diagnostics>(ShowDiagnostics{}));
  reply.add_object("statistics", ItemKind::kOther,
                   [&](api::Document& out) { api::write_statistics(out, figures); });
  return reply.respond();
}

constexpr size_t kMostPartsAtOnce = 100;

// How one kind of the cluster's parts is listed.
template <class Part>
struct PartListing {
  const char* list;
  ItemKind kind;
  RefusalCode when_unknown;
  const std::vector<Part> api::ListedCluster::*all;
  void (*write)(api::Document&, const api::ListedCluster&, const Part&);

  api::Answer<WebResponse> answer(WebCall& call, SlurmReply& reply, auto is_shown) const {
    const std::string name = call.captures.empty() ? "" : call.captures.begin()->second;
    BH_LET(ClusterView view, fetch(call.session, name));
    const auto cluster = std::make_shared<const api::ListedCluster>(std::move(view));
    std::vector<const Part*> parts;
    for (const Part& part : (*cluster).*all) {
      if (name.empty() ? is_shown(part) : name_of_part(part) == name) parts.push_back(&part);
    }
    if (parts.empty() && !name.empty())
      return refuse(when_unknown, format("Unable to find {}", name), RefusalKind::kUnknownJob);
    return reply.respond_by(parts.size() > kMostPartsAtOnce,
                            [*this, cluster, parts](SlurmReply& out, const SendBytes& send) {
                              return send_parts(*cluster, parts, out, send);
                            });
  }

  bool send_parts(const api::ListedCluster& cluster, const std::vector<const Part*>& parts,
                  SlurmReply& reply, const SendBytes& send) const {
    reply.out().open_list(list);
    for (const Part* part : parts) {
      reply.add_object("", kind, [&](api::Document& out) { write(out, cluster, *part); });
      if (!reply.send_some(send)) return false;
    }
    reply.end_listing(cluster.now);
    return send(reply.finish());
  }

  // The nodes are most of a large cluster's description.
  static api::Answer<ClusterView> fetch(api::Session& session, const std::string& name) {
    if (std::is_same_v<Part, api::ListedNode> && !name.empty())
      return session.ask<ClusterView>(ShowCluster{.nodes = {name}});
    if constexpr (std::is_same_v<Part, LicenseView> || std::is_same_v<Part, Reservation>) {
      auto site = session.ask<ClusterView>(ShowCluster{.without_nodes = true});
      if (!site || std::is_same_v<Part, LicenseView> || site->reservations.empty()) return site;
    }
    return session.ask<ClusterView>(ShowCluster{});
  }

  static const std::string& name_of_part(const Part& part) {
    if constexpr (std::is_same_v<Part, api::ListedNode>) {
      return part.spec.name;
    } else {
      return part.name;
    }
  }
};

api::Answer<WebResponse> answer_nodes(WebCall& call, SlurmReply& reply) {
  const PartListing<api::ListedNode> listing{"nodes", ItemKind::kNode, kInvalidNodeName,
                                             &api::ListedCluster::listed, api::write_node};
  const bool with_future = holds(listed_in_query(call, "flags"), "FUTURE");
  return listing.answer(call, reply, [&](const api::ListedNode& node) {
    return with_future || !api::is_future(node);
  });
}

api::Answer<WebResponse> answer_partitions(WebCall& call, SlurmReply& reply) {
  const PartListing<Partition> listing{"partitions", ItemKind::kPartition, kInvalidPartition,
                                       &ClusterView::partitions, api::write_partition};
  const bool with_hidden =
      reply.is_old() || call.caller.is_operator || holds(listed_in_query(call, "flags"), "ALL");
  return listing.answer(
      call, reply, [&](const Partition& partition) { return with_hidden || !partition.hidden; });
}

api::Answer<WebResponse> answer_reservations(WebCall& call, SlurmReply& reply) {
  const PartListing<Reservation> listing{"reservations", ItemKind::kOther, kInvalidReservation,
                                         &ClusterView::reservations, api::write_reservation};
  return listing.answer(call, reply, [](const Reservation&) { return true; });
}

api::Answer<WebResponse> answer_licenses(WebCall& call, SlurmReply& reply) {
  const PartListing<LicenseView> listing{"licenses", ItemKind::kOther, kInOtherWords,
                                         &ClusterView::licenses, api::write_license};
  return listing.answer(call, reply, [](const LicenseView&) { return true; });
}

api::Answer<WebResponse> update_named_node(WebCall& call, SlurmReply& reply) {
  constexpr std::pair<const char*, const char*> kNodeMembers[] = {
      {"state", "State"},
      {"reason", "Reason"},
      {"comment", "Comment"},
      {"features", "Features"},
      {"features_act", "ActiveFeatures"},
      {"weight", "Weight"}};
  BH_LET(JsonMembers members, as_answer(read_json_members(call.body)));
  api::Assignments assignments;
  for (const auto& [name, key] : kNodeMembers) {
    const MemberWords words = take_member(members, name);
    if (words.size() > 1 && std::string_view(name) == "state") return refuse("state: expected one");
    if (!words.empty()) assignments.push_back({key, join(words, ",")});
  }
  if (!members.empty()) return refuse(format("{} cannot be changed", members.begin()->first));
  const auto request = api::read_node_update(call.captures.at("node_name"), assignments);
  if (!request) return refuse(request.error().message);
  BH_LET(const Changed changed, call.session.ask<Changed>(*request));
  std::vector<Refusal> errors;
  for (const Unchanged& exception : changed.exceptions) errors.push_back(exception.refusal);
  return reply.respond(errors);
}

}  // namespace

std::vector<RestOperation> cluster_operations() {
  const RouteParameter flags{"flags", "ALL adds hidden partitions, and FUTURE such nodes"};
  const RouteParameter node{"node_name", "A node"};
  const std::vector<RouteParameter> of_all{kUpdateTime, flags};
  const std::vector<RouteParameter> of_node{node, kUpdateTime, flags};
  const std::vector<RouteParameter> of_partition{
      {"partition_name", "A partition"}, kUpdateTime, flags};
  const std::vector<RouteParameter> of_reservation{{"reservation_name", "A reservation"},
                                                   kUpdateTime};
  return {
      {"GET", "/slurm/ping", answer_ping, "Say which controllers are up", "pings"},
      {"GET", "/slurm/diag", answer_diag, "Show the controller's counts", "statistics"},
      {"GET", "/slurm/nodes", answer_nodes, "List the nodes", "nodes", "", of_all},
      {"GET", "/slurm/node/{node_name}", answer_nodes, "Show a node", "nodes", "", of_node},
      {"POST", "/slurm/node/{node_name}", update_named_node, "Drain, resume or change a node",
       "done", "node_update", std::vector{node}, false},
      {"GET", "/slurm/partitions", answer_partitions, "List the partitions", "partitions", "",
       of_all},
      {"GET", "/slurm/partition/{partition_name}", answer_partitions, "Show a partition",
       "partitions", "", of_partition},
      {"GET", "/slurm/reservations", answer_reservations, "List the reservations", "reservations",
       "", std::vector{kUpdateTime}},
      {"GET", "/slurm/reservation/{reservation_name}", answer_reservations, "Show a reservation",
       "reservations", "", of_reservation},
      {"GET", "/slurm/licenses", answer_licenses, "List the licenses", "licenses", "", {}, false},
  };
}

}  // namespace bulkhead::front::inline web
