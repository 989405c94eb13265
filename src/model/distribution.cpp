#include "model/distribution.h"

#include <algorithm>
#include <map>

#include "base/format.h"
#include "base/scanning.h"
#include "base/text.h"

namespace bulkhead::inline model {
namespace {

// As in Slurm, a name may be cut short.
std::optional<Dealing> parse_dealing(std::string_view word) {
  if (word == "hostfile") return Dealing::kArbitrary;
  for (const auto& [dealing, name] : kDealingWords) {
    if (name.starts_with(word)) return dealing;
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
    const auto dealing = parse_dealing(take_piece(text, ":"));
    if (!dealing) return false;
    const bool is_for_nodes = dealing == Dealing::kPlane || dealing == Dealing::kArbitrary;
    if (level == &distribution.nodes ? dealing == Dealing::kFullyCyclic : is_for_nodes)
      return false;
    *level = *dealing;
  }
  return text.empty();
}

std::string name_of(Dealing dealing, Dealing by_default) {
  return std::string(word_for(dealing == Dealing::kDefault ? by_default : dealing));
}

}  // namespace

std::optional<Distribution> parse_distribution(std::string_view text) {
  const std::string lower = to_lower(text);
  Distribution distribution;
  bool has_methods = false;
  for (std::string_view rest = lower; !rest.empty();) {
    const std::string_view part = take_piece(rest, ",");
    if (part == "pack" || part == "nopack") {
      distribution.packs = part == "pack";
    } else if (has_methods || !read_methods(part, distribution)) {
      return std::nullopt;
    } else {
      has_methods = true;
    }
  }
  return distribution;
}

std::string to_string(const Distribution& distribution) {
  std::string text = name_of(distribution.nodes, Dealing::kBlock);
  if (distribution.plane_size != 0) text += format("={}", distribution.plane_size);
  if (distribution.sockets != Dealing::kDefault || distribution.cores != Dealing::kDefault)
    text.append(":").append(name_of(distribution.sockets, Dealing::kCyclic));
  if (distribution.cores != Dealing::kDefault)
    text.append(":").append(name_of(distribution.cores, Dealing::kBlock));
  if (distribution.packs) text += *distribution.packs ? ",pack" : ",nopack";
  return text;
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
