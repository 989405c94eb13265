// A job or one of its steps as a line of a listing, and the facts that several listings derive.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "api/views/cells.h"
#include "api/views/site.h"
#include "model/replies.h"

namespace bulkhead::api::inline views {

// What all rows of a listing share.
struct RowContext {
  std::string cluster;
  UnixTime now = 0;
  SizeStyle sizes;
  // The cluster without its nodes, or null if it cannot be had.
  std::function<const ClusterView*()> site = [] { return nullptr; };
  bool splits_arrays = false;  // by --array, or by ids that name tasks
  bool truncated = false;      // sacct --truncate: what has not ended has an end time too
  // Null if it is not known. The first call fetches all nodes.
  std::function<const NodeSpec*(std::string_view)> node = [](std::string_view) { return nullptr; };
};

// Where a display lists or sorts by state, the lowest comes first.
int display_rank(JobState state);

using Measured = std::optional<uint64_t>;
using UsageFigure = Measured Usage::*;

struct JobRow {
  const RowContext* context = nullptr;
  const JobView* view = nullptr;
  const Step* step = nullptr;                           // null on the job's own line
  const std::vector<StepProcess>* processes = nullptr;  // of a step, if its nodes were asked

  const Job& job() const { return view->job; }
  const JobSpec& spec() const { return *view->job.spec; }
  const Resources& request() const { return spec().resources; }

  // These speak of the step if there is one, else of the job.
  Cell id() const;
  const std::vector<NodeShare>* shares() const;  // null before the start
  const Outcome* outcome() const;
  std::string nodes() const;
  UnixTime start_time() const;
  UnixTime end_time() const;
  UnixTime resize_time() const;  // of the job's last; 0: none
  int64_t elapsed() const;
  uint32_t time_limit() const;
  // As allocated, or before the start as requested.
  uint32_t cpu_count() const;
  uint32_t node_count() const;
  uint32_t task_count() const;
  std::string exit_code() const;  // "STATUS:SIGNAL"
  std::string explanation() const;
  std::string kept(Kept what) const {
    return value_of(step != nullptr ? step->kept : spec().launch.kept, what);
  }
  // As accounting has it, where a job that is still clearing up is running.
  JobState recorded_state() const;
  int64_t suspended() const;
  // A job's is the sum of its steps, or without them what its nodes reported.
  Measured total(UsageFigure figure) const;
  Measured total_cpu_us() const;

  // These speak of the job.
  std::string user() const;
  UnixTime eligible_time() const;  // may lie ahead
  UnixTime expected_start() const;
  UnixTime expected_end() const;
  uint64_t requested_memory_mb() const;
  // Slurm's word for why it waits or why it ended.
  std::string reason() const;
  // The same, but a failure to launch is explained in a sentence.
  std::string explained_reason() const;
  std::string leftovers() const;
  // These three may have been set by "sacctmgr modify job".
  Outcome derived_outcome() const;     // else the highest exit code of its steps
  std::string system_comment() const;  // else the explanation
  std::string extra() const;
  std::string derived_exit_code() const;
  std::string failed_node() const;  // if it ended for that
  uint32_t priority() const;
  int64_t waited() const;  // since it became eligible
  std::string planned_nodes() const;
  std::string array_tasks() const;  // "3" or "4-9%2"

  std::string command() const;
  std::string dependencies() const;
  std::string held_licenses() const;
  std::string mail_user() const;
  uint32_t least_cpus_per_node() const;
  std::vector<std::string> start_flags() const;
  bool started_at_once() const;
  uint32_t switch_wait_seconds() const;

  // Of the step.
  std::string distribution() const;
};

// As squeue and scontrol show it, which name a component's steps by its own id.
Cell step_id(const JobRow& row);

}  // namespace bulkhead::api::inline views
