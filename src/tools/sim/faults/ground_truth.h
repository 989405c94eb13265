// What really happened on the model nodes, whatever anybody was told, and the records beside it.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "base/result.h"
#include "tools/sim/faults/model_store.h"

namespace bulkhead::tools::inline sim {

// One attempt.
struct TrueWork {
  bool began = false;                  // its script
  std::optional<Outcome> own_end;      // the script ended by itself
  std::optional<int64_t> ran_seconds;  // once the script is over, unless nobody saw when
  std::set<JobState> cuts;             // why some of the work was stopped or refused
  bool step_is_attached = false;
  // Where no tasks of the step run, or ever will, and why.
  std::map<std::string, JobState> nodes_done;

  bool had_silent_node = false;  // until that returns, the controller cannot know
  bool lost_its_spool = false;   // and then it never can

  bool ended_well() const { return own_end && cuts.empty(); }
};

class GroundTruth {
 public:
  TrueWork& operator[](AttemptId attempt) { return work_[attempt]; }
  void note_cancel(JobId id) { cancelled_.insert(id); }
  void note_requeue(JobId id) { requeued_.insert(id); }

  // `is_last_word`: every node has returned and reported.
  Result<> check_final_record(const Job& job, bool is_last_word);
  Result<> check_new_start(const Job& job, const ModelStore& store) const;
  bool may_be_corrected(AttemptId attempt) { return work_[attempt].had_silent_node; }

 private:
  std::map<AttemptId, TrueWork> work_;
  // By the ids that the requests named.
  std::set<JobId> cancelled_;
  std::set<JobId> requeued_;
};

std::string attempt_text(AttemptId attempt);

}  // namespace bulkhead::tools::inline sim
