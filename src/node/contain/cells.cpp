#include "node/contain/cells.h"

#include <algorithm>
#include <csignal>

#include "base/text.h"
#include "node/contain/processes.h"

namespace bulkhead::node::inline contain {

void Cells::add(CellId id, Cell cell) {
  cells_[id] = std::move(cell);
  has_had_any_ = true;
  has_had_login_ |= id == kLoginCell;
}

std::vector<pid_t> Cells::processes(CellId id) const {
  const Cell& cell = cells_.at(id);
  const bool has_cgroup = cell.cgroup.version() != CgroupVersion::kNone;
  std::vector<pid_t> pids;
  if (has_cgroup) {
    pids = cell.cgroup.processes();
  } else if (!cell.adopts_orphans) {
    std::vector<pid_t> subreapers;
    for (const auto& [other_id, other] : cells_) {
      if (other.adopts_orphans) subreapers.push_back(other.first);
    }
    pids = descendants(std::move(subreapers));
  } else if (cell.first != 0) {
    pids = descendants_of(cell.first);
  }
  std::erase(pids, cell.first);
  if (!has_cgroup) drop_zombies(pids);
  // On v1 the first process may not have joined yet.
  if (cell.first != 0 && !cell.adopts_orphans) pids.insert(pids.begin(), cell.first);
  return pids;
}

std::vector<pid_t> Cells::descendants(std::vector<pid_t> skipped) const {
  skipped.insert(skipped.end(), exempt_.begin(), exempt_.end());
  skipped.push_back(getpid());
  return descendants_of(owner_, skipped);
}

bool Cells::owns_a_child() const {
  // A scan can miss a process that keeps changing its id, but wait() does not.
  return exempt_.empty() || !descendants().empty();
}

void Cells::kill(CellId id) const {
  const Cell& cell = cells_.at(id);
  if (cell.cgroup.version() == CgroupVersion::kV2) cell.cgroup.kill_all();
  for (const pid_t pid : processes(id)) kill_with_group(pid);
  if (cell.first != 0) ::kill(cell.first, SIGKILL);
}

std::optional<Cells::Exit> Cells::note_exit(pid_t pid) {
  if (std::erase(exempt_, pid) > 0) return std::nullopt;
  const auto find = [&](auto matches) {
    return std::ranges::find_if(
        cells_, [&](const auto& each) { return each.first != kLoginCell && matches(each.second); });
  };
  auto entry = find([&](const Cell& cell) { return cell.first == pid; });
  const bool was_first = entry != cells_.end();
  if (was_first) entry->second.first = 0;
  // An orphan is of the cell that has no subreaper, or of one whose subreaper has been killed.
  if (!was_first) entry = find([](const Cell& cell) { return cell.first == 0; });
  if (entry == cells_.end()) entry = find([](const Cell& cell) { return !cell.adopts_orphans; });
  if (entry == cells_.end()) return std::nullopt;
  return Exit{entry->first, was_first};
}

void Cells::kill_exempt(const std::optional<ChildProcess>& child) const {
  // Once it has been reaped, the id may be another process's.
  if (child && std::ranges::count(exempt_, child->pid()) != 0) ::kill(child->pid(), SIGKILL);
}

// One line for each cell: "CELL BYTES SHARED THREADS".
std::string poll_processes(const Cells& cells) {
  std::string figures;
  for (const auto& [id, cell] : cells.all()) {
    uint64_t bytes = 0;
    uint64_t shared = 0;
    uint64_t threads = 0;
    for (const pid_t pid : cells.processes(id)) {
      bytes += proportional_footprint(pid, shared);
      threads += read_status(pid).value_or(ProcessStatus()).threads;
    }
    figures += format("{} {} {} {}\n", id, bytes, shared, threads);
  }
  return figures;
}

ProcessPoll parse_poll(std::string_view figures, const Cells& cells, uint64_t shared_bytes) {
  ProcessPoll poll;
  uint64_t unmapped = shared_bytes;
  for (const std::string_view line : split(trim(figures), '\n')) {
    const auto words = split_words(line);
    const auto number = [&](size_t i) { return parse_number<uint64_t>(words[i]).value_or(0); };
    if (words.size() != 4 || !cells.all().contains(number(0))) continue;
    poll.bytes += poll.bytes_of_cells[number(0)] = number(1);
    unmapped -= std::min(unmapped, number(2));
    poll.threads += number(3);
  }
  poll.bytes += unmapped;
  return poll;
}

}  // namespace bulkhead::node::inline contain
