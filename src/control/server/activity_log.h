// Writes to the controller's log who changed what in each batch, and what happened to jobs and
// nodes.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/changes.h"

namespace bulkhead::control::inline server {

class ActivityLog {
 public:
  // The nodes as stored. Only the first call counts: every later change comes through a batch.
  void begin(const std::vector<NodeRecord>& nodes);
  void record(const Changes& committed);

  struct Line {
    bool is_warning = false;
    std::string text;
  };
  // What record() writes. A mass change gives some hundred lines, and sums up the rest.
  std::vector<Line> describe(const Changes& committed);

 private:
  struct NodeCondition {
    bool is_drained = false;
    bool is_down = false;
    std::string reason;
    std::string incarnation;
  };

  std::vector<Line> describe_change(const NodeRecord& node);

  bool has_begun_ = false;
  std::map<std::string, NodeCondition> nodes_;
};

}  // namespace bulkhead::control::inline server
