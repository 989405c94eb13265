// A job's shares grow with its nodes, and each node gets a launch. So that the bytes do not grow
// with the square, a wide job travels in outline.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "wire/node_messages.h"

namespace bulkhead::inline wire {

// Writes one attempt's launch for each of its nodes.
class LaunchWriter {
 public:
  explicit LaunchWriter(Launch whole);

  AttemptId attempt() const { return attempt_of(common_.job); }
  bool is_wide() const { return !shares_.empty(); }
  Launch for_node(const std::string& node) const&;
  Launch for_node(const std::string& node) &&;

 private:
  Launch common_;
  std::vector<NodeShare> shares_;
  std::map<std::string, uint32_t> indexes_;
};

// Gives the job a share for each node again. Those of other nodes than the first and this one have
// only their counts of tasks and CPUs. False if the outline does not fit the job.
bool fill_in_outline(Launch& launch);

}  // namespace bulkhead::inline wire
