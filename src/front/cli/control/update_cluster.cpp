// scontrol's changes to nodes, partitions and reservations.
#include "api/views/listed_nodes.h"
#include "base/clock.h"
#include "front/cli/control/verbs.h"
#include "front/cli/listing/queries.h"
#include "front/console/console.h"
#include "model/tres.h"

namespace bulkhead::front::inline cli {
namespace {

Result<> send_reservation(const VerbCall& call, const ChangeReservation& request,
                          std::string_view context) {
  const auto changed = call.session.ask<ReservationChanged>(request);
  if (!changed) return complain(call, context, changed.error());
  if (request.edit == Edit::kCreate)
    print(format("Reservation created: {}\n", printable(changed->name)));
  if (request.edit == Edit::kReplace) print("Reservation updated.\n");
  return {};
}

}  // namespace

Result<> send_change(const VerbCall& call, const Request& request, std::string_view context) {
  const api::Answer<Changed> changed = call.session.ask<Changed>(request);
  if (!changed) return complain(call, context, changed.error());
  // Slurm's message names no node, which is enough only if one was given.
  const auto* of_nodes = std::get_if<ChangeNodes>(&request);
  const bool names_node = of_nodes != nullptr && of_nodes->nodes.size() > 1;
  Result<> outcome;
  for (const auto& [subject, refusal] : changed->exceptions)
    outcome = complain(call, context, refusal, names_node ? " for node " + subject : "");
  return outcome;
}

Result<> update_nodes(const VerbCall& call, const std::string& hosts,
                      const api::Assignments& assignments) {
  BH_LET(ChangeNodes request, api::read_node_update(hosts, assignments));
  if (equals_ignoring_case(hosts, "ALL")) {
    BH_LET(const ClusterView cluster, fetch_cluster(call.session));
    request.nodes = api::all_node_names(cluster);
  }
  // State=IDLE, unlike RESUME, is no error for a node that is in service.
  api::Assignments rest = assignments;
  api::take_value(rest, "Reason", 1);
  if (rest.size() == 1 &&
      equals_ignoring_case(api::take_value(rest, "State", 1).value_or(""), "IDLE")) {
    BH_LET(const api::ListedCluster cluster, fetch_cluster(call.session));
    std::erase_if(request.nodes, [&](const std::string& name) {
      const api::ListedNode* node = cluster.find_node(name);
      return node != nullptr && !node->record.drained;
    });
    if (request.nodes.empty()) return {};
  }
  return send_change(call, request, "slurm_update error: ");
}

Result<> change_partition(const VerbCall& call, Edit edit, const std::string& name,
                          const api::Assignments& assignments) {
  ChangePartition request{edit, {.name = name, .min_nodes = 1}};
  if (edit == Edit::kDelete)
    return send_change(call, request, format("delete_partition PartitionName={}: ", name));
  const std::string_view context =
      edit == Edit::kCreate ? "Error creating the partition: " : "slurm_update error: ";
  BH_LET(const ClusterView cluster, fetch_cluster(call.session));
  if (edit == Edit::kReplace) {
    if (assignments.empty()) return fail("No changes specified");
    const Partition* present = api::find_partition(cluster, name);
    if (present == nullptr) return complain(call, context, {.message = kInvalidPartition});
    request.partition = *present;
  }
  BH_LET(request.partition, api::edited_partition(std::move(request.partition), assignments));
  api::Assignments rest = assignments;
  const auto weights =
      parse_tres_weights(api::take_value(rest, "TRESBillingWeights", 1).value_or(""));
  if (weights && !weights->uncounted.empty())
    print_message("not weighed: " + join(weights->uncounted, ", "));
  std::vector<std::string>& nodes = request.partition.nodes;
  if (nodes.size() == 1 && equals_ignoring_case(nodes.front(), "ALL"))
    nodes = api::all_node_names(cluster);
  return send_change(call, request, context);
}

Result<> change_reservation(const VerbCall& call, Edit edit, const std::string& name,
                            const api::Assignments& assignments) {
  ChangeReservation request{edit, {.name = name}};
  if (edit == Edit::kDelete)
    return send_reservation(call, request, format("delete_reservation ReservationName={}: ", name));
  const std::string_view context =
      edit == Edit::kCreate ? "Error creating the reservation: " : "slurm_update error: ";
  if (edit == Edit::kReplace) {
    if (assignments.empty()) return fail("No changes specified");
    BH_LET(const ClusterView cluster, fetch_cluster(call.session));
    const Reservation* present = api::find_reservation(cluster, name);
    if (present == nullptr) return complain(call, context, {.message = kInvalidReservation});
    request.reservation = *present;
  }
  api::Assignments rest = assignments;
  request.skips = edit == Edit::kReplace && api::take_value(rest, "Skip", 4);
  if (request.skips && !rest.empty()) return fail("Skip goes with no other change");
  Result<Reservation> edited = api::edited_reservation(request.reservation, rest, unix_now());
  if (!edited && edited.error().system_code == api::kFlagsConflict)
    return complain(call, context,
                    {.message = kOperationUnsupported, .detail = edited.error().message});
  BH_LET(request.reservation, std::move(edited));
  return send_reservation(call, request, context);
}

}  // namespace bulkhead::front::inline cli
