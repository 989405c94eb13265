// Nodes, partitions, reservations and licenses in Slurm's documents. Each function writes the
// members of one object.
#pragma once

#include "api/views/json/document.h"
#include "api/views/node_row.h"

namespace bulkhead::api::inline views {

void write_node(Document& out, const ListedCluster& cluster, const ListedNode& node);
void write_partition(Document& out, const ListedCluster& cluster, const Partition& partition);
void write_reservation(Document& out, const ListedCluster& cluster, const Reservation& reservation);
void write_license(Document& out, const ListedCluster& cluster, const LicenseView& license);
// A line of sinfo.
void write_node_group(Document& out, const NodeRow& row);

}  // namespace bulkhead::api::inline views
