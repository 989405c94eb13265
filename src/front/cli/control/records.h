// The KEY=VALUE records of "scontrol show".
#pragma once

#include <string>

#include "api/views/job_row.h"
#include "api/views/listed_nodes.h"

namespace bulkhead::front::inline cli {

struct RecordStyle {
  bool one_line = false;
  bool details = false;
};

std::string job_record(const api::JobRow& row, RecordStyle style);
std::string step_record(const api::JobRow& row, RecordStyle style);
std::string node_record(const api::ListedCluster& cluster, const api::ListedNode& node,
                        RecordStyle style);
std::string partition_record(const api::ListedCluster& cluster, const Partition& partition,
                             RecordStyle style);
std::string reservation_record(const api::ListedCluster& cluster, const Reservation& reservation,
                               RecordStyle style);
std::string license_record(const api::ListedCluster& cluster, const LicenseView& license,
                           RecordStyle style);

// The lines of a record, made printable and indented or joined. Empty ones are left out.
class RecordText {
 public:
  explicit RecordText(RecordStyle style);
  void add(std::string_view line);
  std::string finish();

 private:
  RecordStyle style_;
  std::string text_;
};

std::string join_record(const std::vector<std::string>& lines, RecordStyle style);

}  // namespace bulkhead::front::inline cli
