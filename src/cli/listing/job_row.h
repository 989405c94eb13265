// A job or one of its steps as a line of a listing, and the facts that several listings derive.
#pragma once

#include <string>

#include "cli/listing/cells.h"
#include "model/replies.h"

namespace bulkhead {

// What all rows of a listing share.
struct RowContext {
  std::string cluster;
  UnixTime now = 0;
  SizeStyle sizes;
};

struct JobRow {
  const RowContext* context = nullptr;
  const JobView* view = nullptr;
  const Step* step = nullptr;  // null on the job's own line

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
  int64_t elapsed() const;
  uint32_t time_limit() const;
  // As allocated, or before the start as requested.
  uint32_t cpu_count() const;
  uint32_t node_count() const;
  uint32_t task_count() const;
  std::string exit_code() const;  // "STATUS:SIGNAL"
  std::string explanation() const;

  // These speak of the job.
  std::string user() const;
  UnixTime expected_start() const;
  UnixTime expected_end() const;
  uint64_t requested_memory_mb() const;
  // Slurm's word for why it waits or why it ended.
  std::string reason() const;
  // The same, but a failure to launch is explained in a sentence.
  std::string explained_reason() const;
  std::string leftovers() const;
};

enum class TresOrder : uint8_t { kQueue, kAccounting };

// "cpu=2,mem=200M,node=1,billing=2". The allocation is empty before the start.
std::string requested_tres(const JobRow& row, TresOrder order);
std::string allocated_tres(const JobRow& row, TresOrder order);

// squeue's fields, which scontrol also uses, and those of squeue --steps.
Fields<JobRow> queue_fields();
Fields<JobRow> queue_step_fields();
// The fields of sacct and sstat.
Fields<JobRow> account_fields();

}  // namespace bulkhead
