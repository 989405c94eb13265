// Which processes are whose. Each step of a job has a cell, and logins share one. The caller is
// the subreaper of all that it starts.
#pragma once

#include <unistd.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "node/contain/cgroup.h"
#include "node/contain/child_process.h"

namespace bulkhead::node::inline contain {

using CellId = uint32_t;
inline constexpr CellId kLoginCell = 0xFFFFFF00;

class Cells {
 public:
  struct Cell {
    std::string name;
    Cgroup cgroup;
    pid_t first = 0;  // 0 once reaped
    bool adopts_orphans = false;
    bool has_own_limits = false;
    Instant opened = SteadyClock::now();
  };
  struct Exit {
    CellId cell;
    bool was_first;
  };

  void add(CellId id, Cell cell);
  Cell remove(CellId id) { return std::move(cells_.extract(id).mapped()); }
  const std::map<CellId, Cell>& all() const { return cells_; }
  const Cell& at(CellId id) const { return cells_.at(id); }
  bool has_had_any() const { return has_had_any_; }
  bool has_had_login() const { return has_had_login_; }

  // The job's processes in it, dead ones apart.
  std::vector<pid_t> processes(CellId id) const;
  // All of the job's that are below the owner, parents first. A child of the owner may ask too,
  // and is left out.
  std::vector<pid_t> descendants(std::vector<pid_t> skipped = {}) const;
  // Given that the owner has children: whether any is the job's.
  bool owns_a_child() const;
  // One round of SIGKILL, which spares nothing.
  void kill(CellId id) const;
  // Nothing if the reaped child was not the job's.
  std::optional<Exit> note_exit(pid_t pid);

  // Children of the owner that are not the job's.
  void exempt(pid_t pid) { exempt_.push_back(pid); }
  void kill_exempt(const std::optional<ChildProcess>& child) const;

 private:
  pid_t owner_ = getpid();
  std::map<CellId, Cell> cells_;
  std::vector<pid_t> exempt_;
  bool has_had_any_ = false;
  bool has_had_login_ = false;
};

// What a job's processes hold, for a job that has no memory cgroup to tell.
struct ProcessPoll {
  uint64_t bytes = 0;  // with shared pages counted once
  std::map<CellId, uint64_t> bytes_of_cells;
  uint64_t threads = 0;
};

// A process can stall this call: make it from a child.
std::string poll_processes(const Cells& cells);
// Leaves out cells that have closed since. `shared_bytes` are in segments and /dev/shm, and count
// even while no process maps them.
ProcessPoll parse_poll(std::string_view figures, const Cells& cells, uint64_t shared_bytes);

}  // namespace bulkhead::node::inline contain
