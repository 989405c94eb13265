// The KEY=VALUE records of "scontrol show".
#pragma once

#include <string>

#include "cli/listing/job_row.h"

namespace bulkhead {

struct RecordStyle {
  bool one_line = false;
  bool details = false;
};

std::string job_record(const JobRow& row, RecordStyle style);
std::string node_record(const ClusterView& cluster, const NodeView& node, RecordStyle style);
std::string partition_record(const ClusterView& cluster, const Partition& partition,
                             RecordStyle style);
std::string license_record(const LicenseView& license, RecordStyle style);

// The lines of a record, made printable and indented or joined. Empty ones are left out.
std::string join_record(const std::vector<std::string>& lines, RecordStyle style);

}  // namespace bulkhead
