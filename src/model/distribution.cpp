#include "model/distribution.h"

#include <algorithm>
#include <map>

#include "base/format.h"
#include "base/scanning.h"
#include "base/text.h"

namespace bulkhead::inline model {
namespace {

std::optional<Dealing> parse_dealing(std::string_view word, Dealing by_default) {
  if (word == "hostfile") return Dealing::kArbitrary;
  for (const auto& [dealing, name] : kDealingWords) {
    if (name == word) return dealing == Dealing::kDefault ? by_default : dealing;
  }
  return std::nullopt;
}

bool read_methods(std::string_view text, Distribution& distribution) {
  if (take_prefix(text, "plane=")) {
    distribution.nodes = Dealing::kPlane;
    return take_number(text, distribution.plane_size) && text.empty() &&
           distribution.plane_size > 0;
  }
  for (Dealing* level : {&distribution.nodes, &distribution.sockets, &distribution.cores}) {
    const Dealing by_default = level == &distribution.nodes     ? Dealing::kBlock
                               : level == &distribution.sockets ? Dealing::kCyclic
                                                                : distribution.sockets;
    const auto dealing = parse_dealing(take_piece(text, ":"), by_default);
    if (!dealing) return false;
    const bool is_for_nodes = dealing == Dealing::kPlane || dealing == Dealing::kArbitrary;
    if (level == &distribution.nodes ? dealing == Dealing::kFullyCyclic : is_for_nodes)
      return false;
    *level = *dealing;
    if (text.empty()) return true;
  }
  return false;
}

}  // namespace

std::optional<Distribution> parse_distribution(std::string_view text) {
  const std::string lower = to_lower(text);
  Distribution distribution;
  bool is_first = true;
  for (std::string_view rest = lower; !rest.empty(); is_first = false) {
    const std::string_view part = take_piece(rest, ",");
    if (part == "pack" || part == "nopack") {
      distribution.packs = part == "pack";
    } else if (!is_first || !read_methods(part, distribution)) {
      return std::nullopt;
    }
  }
  return distribution;
}

std::string to_string(const Distribution& distribution) {
  std::string text;
  for (const Dealing level : {distribution.nodes, distribution.sockets, distribution.cores}) {
    if (level != Dealing::kDefault) text.append(text.empty() ? "" : ":").append(word_for(level));
  }
  if (distribution.plane_size != 0) text += format("={}", distribution.plane_size);
  if (distribution.packs)
    text.append(text.empty() ? "" : ",").append(*distribution.packs ? "pack" : "nopack");
  return text;
}

Dealing dealing_over_nodes(const Step& step) {
  const Dealing asked = parse_distribution(step.layout.distribution).value_or(Distribution()).nodes;
  if (asked != Dealing::kDefault) return asked;
  return total_tasks(step.shares) > step.shares.size() ? Dealing::kBlock : Dealing::kCyclic;
}

std::vector<std::vector<uint32_t>> tasks_by_node(const Step& step) {
  const Distribution distribution =
      parse_distribution(step.layout.distribution).value_or(Distribution());
  std::vector<std::vector<uint32_t>> tasks(step.shares.size());
  if (const std::vector<std::string>& hosts = step.layout.hosts; !hosts.empty()) {
    std::map<std::string_view, std::vector<uint32_t>> named;
    for (uint32_t task = 0; task < hosts.size(); ++task) named[hosts[task]].push_back(task);
    for (size_t i = 0; i < tasks.size(); ++i) tasks[i] = named[step.shares[i].node];
    return tasks;
  }
  const uint32_t turn = distribution.nodes == Dealing::kCyclic ? 1
                        : distribution.nodes == Dealing::kPlane
                            ? std::max(1U, distribution.plane_size)
                            : UINT32_MAX;
  const uint32_t total = total_tasks(step.shares);
  for (uint32_t next = 0; next < total;) {
    for (size_t i = 0; i < tasks.size(); ++i) {
      for (uint32_t dealt = 0; dealt < turn && tasks[i].size() < step.shares[i].tasks; ++dealt)
        tasks[i].push_back(next++);
    }
  }
  return tasks;
}

}  // namespace bulkhead::inline model
