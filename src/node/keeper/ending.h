// From what is known when a step or a job is over to its state, and a sentence for its user. Pure.
#pragma once

#include <optional>
#include <string>

#include "model/job_spec.h"
#include "model/outcome.h"
#include "node/contain/compartment.h"

namespace bulkhead::node::inline keeper {

struct StepEvidence {
  bool is_batch = false;
  int wait_status = 0;
  std::string launch_error;
  std::optional<Outcome> stopped;  // by an order or a time limit
  std::optional<MemoryVerdict> memory;
  bool hit_process_limit = false;
  Usage usage;
  int64_t seconds = 0;
  const JobSpec* job = nullptr;
  std::optional<uint64_t> peak_bytes;  // on this node; for a script, with all of its steps
  bool has_other_nodes = false;
  std::optional<Leftover> strays;
  bool reached_limit = false;  // the step's own
};

Outcome judge_step(const StepEvidence& evidence);
// `script` is the default where none has run. `ending` is why the job was ended, if it was.
Outcome judge_share(const Outcome& script, const std::optional<Outcome>& ending,
                    const std::optional<Outcome>& step_memory_kill);

inline Outcome plain_cancellation(std::optional<UserId> by = std::nullopt) {
  return {.state = JobState::kCancelled, .cause = Cause::kCancelled, .cancelled_by = by};
}

// Slurm's line, which tools look for: "*** JOB 7 ON n1 CANCELLED AT ... DUE TO TIME LIMIT ***".
std::string cancellation_notice(std::string_view subject, std::string_view node, const Outcome& why,
                                int64_t now);

Usage to_usage(const CellUsage& measured);
// Adds to the entry of the same kind.
void add_leftover(std::vector<Leftover>& leftovers, Leftover found);

}  // namespace bulkhead::node::inline keeper
