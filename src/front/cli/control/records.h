// The KEY=VALUE records of "scontrol show".
#pragma once

#include <string>

#include "api/views/job_row.h"
#include "api/views/listed_nodes.h"

namespace bulkhead {

struct RecordStyle {
  bool one_line = false;
  bool details = false;
};

std::string job_record(const JobRow& row, RecordStyle style);
std::string step_record(const JobRow& row, RecordStyle style);
std::string node_record(const ListedCluster& cluster, const ListedNode& node, RecordStyle style);
std::string partition_record(const ListedCluster& cluster, const Partition& partition,
                             RecordStyle style);
std::string reservation_record(const ListedCluster& cluster, const Reservation& reservation,
                               RecordStyle style);
std::string license_record(const ListedCluster& cluster, const LicenseView& license,
                           RecordStyle style);

// The lines of a record, made printable and indented or joined. Empty ones are left out.
std::string join_record(const std::vector<std::string>& lines, RecordStyle style);

}  // namespace bulkhead
