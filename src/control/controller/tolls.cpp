#include "control/controller/tolls.h"

#include <algorithm>

#include "base/guard_words.h"
#include "model/tolls.h"

namespace bulkhead {
namespace {

// They are in order of name, and only nodes where something has happened have one.
NodeToll& toll_of(Diagnostics& counts, const std::string& node) {
  std::vector<NodeToll>& tolls = counts.tolls;
  const auto place = std::partition_point(tolls.begin(), tolls.end(),
                                          [&](const NodeToll& each) { return each.node < node; });
  return place != tolls.end() && place->node == node ? *place : *tolls.insert(place, {node});
}

void add_to_figure(std::vector<Figure>& figures, std::string_view name, uint64_t amount) {
  const auto found = std::find_if(figures.begin(), figures.end(),
                                  [&](const Figure& each) { return each.name == name; });
  if (found == figures.end()) return figures.push_back({std::string(name), amount});
  found->value += amount;
}

}  // namespace

void toll_ending(Diagnostics& counts, const Job& ended) {
  const std::string& cause = ended.outcome->cause;
  if (!cause.empty()) add_to_figure(toll_of(counts, "").endings, cause, tasks_in(ended));
}

void toll_step(Diagnostics& counts, const std::string& node, const Outcome& outcome) {
  if (outcome.state != JobState::kOutOfMemory && outcome.cause != kCauseNodeMemory) return;
  std::vector<Figure>& endings = toll_of(counts, node).endings;
  add_to_figure(endings, outcome.cause, 1);
  if (outcome.explanation.find(kGuardKilled) != std::string::npos) {
    add_to_figure(endings, kGuardToll, 1);
  }
}

void toll_leftovers(Diagnostics& counts, const std::string& node,
                    const std::vector<Leftover>& left) {
  for (const Leftover& each : left) {
    NodeToll& toll = toll_of(counts, node);
    add_to_figure(toll.leftovers, each.kind, each.count);
    add_to_figure(toll.leftover_bytes, each.kind, each.bytes);
  }
}

}  // namespace bulkhead
