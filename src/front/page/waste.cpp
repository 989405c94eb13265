#include "front/page/waste.h"

#include <algorithm>
#include <functional>
#include <map>
#include <optional>

namespace bulkhead::front::inline page {
namespace {

std::optional<double> scaled(api::Measured figure, double factor) {
  return figure ? std::optional(static_cast<double>(*figure) * factor) : std::nullopt;
}

void add_use(Waste& waste, const JobLine& line, double held, std::optional<double> measured) {
  if (held <= 0) return;
  if (!measured) {
    ++waste.unmeasured_jobs;
    return;
  }
  // Times are in whole seconds, so a figure can overshoot.
  const double used = std::min(*measured, held);
  ++waste.jobs;
  waste.held += held;
  waste.used += used;
  if (held - used <= waste.worst_unused) return;
  waste.worst = &line;
  waste.worst_unused = held - used;
}

}  // namespace

void UserWaste::add(const JobLine& line) {
  auto& [memory, cpu, time, gpu] = kinds;
  const auto seconds = static_cast<double>(std::max<int64_t>(1, line.seconds));
  const double node_seconds = seconds * line.node_count;
  ++jobs;
  // A request holds for every node and the whole run, so the peak counts for all of them too.
  add_use(memory, line, node_seconds * static_cast<double>(line.memory_bytes),
          scaled(line.used_bytes, node_seconds));
  add_use(cpu, line, seconds * line.cpus, scaled(line.cpu_us, 1e-6));
  add_use(gpu, line, seconds * line.gpus, scaled(line.gpu_busy_us, 1e-6));
  // A job that was cut short does not show how long it needs.
  const bool ran_out = line.state == JobState::kCompleted || line.state == JobState::kTimeout;
  if (ran_out && line.limit_minutes != kNoTimeLimit)
    add_use(time, line, 60.0 * line.limit_minutes, seconds);
}

WasteTable tally_waste(const std::vector<JobLine>& lines, size_t sorting_kind) {
  WasteTable table;
  std::map<std::string_view, UserWaste> by_user;
  for (const JobLine& line : lines) {
    if (!line.has_run) continue;
    table.everyone.add(line);
    by_user.try_emplace(line.user, UserWaste{line.user}).first->second.add(line);
  }
  for (const auto& [user, waste] : by_user) table.users.push_back(waste);
  std::ranges::stable_sort(table.users, std::greater(), [&](const UserWaste& user) {
    return user.kinds[sorting_kind].held - user.kinds[sorting_kind].used;
  });
  return table;
}

}  // namespace bulkhead::front::inline page
