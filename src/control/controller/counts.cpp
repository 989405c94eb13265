#include "control/controller/counts.h"

#include <algorithm>

namespace bulkhead::control::inline controller {
namespace {

// They are in order of name, and only nodes where something has happened have one.
NodeCounts& counts_of(Diagnostics& counts, const std::string& node) {
  std::vector<NodeCounts>& nodes = counts.by_node;
  const auto place = std::ranges::lower_bound(nodes, node, {}, &NodeCounts::node);
  return place != nodes.end() && place->node == node ? *place : *nodes.insert(place, {node});
}

void add_to_figure(std::vector<Figure>& figures, std::string_view name, uint64_t amount) {
  const auto found = std::ranges::find(figures, name, &Figure::name);
  if (found == figures.end()) return figures.push_back({std::string(name), amount});
  found->value += amount;
}

}  // namespace

void count_attempt(Diagnostics& counts, const Job& ended) {
  if (const Cause cause = ended.outcome->cause; cause != Cause::kNone)
    add_to_figure(counts_of(counts, "").endings, word_for(cause), tasks_in(ended));
}

void count_job(Diagnostics& counts, const Job& ended) {
  uint64_t& count = ended.state == JobState::kCompleted   ? counts.jobs_completed
                    : ended.state == JobState::kCancelled ? counts.jobs_cancelled
                                                          : counts.jobs_failed;
  count += tasks_in(ended);
}

void count_memory_kill(Diagnostics& counts, const std::string& node, const Outcome& of_step) {
  if (of_step.state != JobState::kOutOfMemory && of_step.cause != Cause::kNodeMemory) return;
  std::vector<Figure>& endings = counts_of(counts, node).endings;
  add_to_figure(endings, word_for(of_step.cause), 1);
  if (of_step.killer == Killer::kGuard) add_to_figure(endings, NodeCounts::kByGuard, 1);
}

void count_leftovers(Diagnostics& counts, const std::string& node,
                     const std::vector<Leftover>& left) {
  for (const Leftover& each : left) {
    NodeCounts& here = counts_of(counts, node);
    add_to_figure(here.leftovers, word_for(each.kind), each.count);
    add_to_figure(here.leftover_bytes, word_for(each.kind), each.bytes);
  }
}

}  // namespace bulkhead::control::inline controller
