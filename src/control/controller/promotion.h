// scontrol top: puts a job ahead of its owner's other waiting jobs in the same partition, account
// and QOS, and of no others.
#pragma once

#include <memory>

#include "control/controller/sweep.h"

namespace bulkhead::control::inline controller {

Decision<> check_may_promote(const Job& job);

class Promotion {
 public:
  // Whatever `named` selects keeps its place beside the job.
  Promotion(const State& state, const Job& job, JobSelector named);

  // Deals with one other job. False if there is none left.
  bool step(State& state);
  // Whether it has put this job on top as well.
  bool covers(const State& state, const Job& job) const;
  void note_split(JobId record, JobId part) { walk_.note_split(record, part); }

 private:
  bool is_peer(const JobSpec& other) const;

  std::shared_ptr<const JobSpec> spec_;
  JobSelector named_;
  int64_t priority_;
  int64_t lead_ = -1;         // of the foremost peer; the first walk finds it
  bool is_lowering_ = false;  // the second walk
  JobWalk walk_;
};

// Up to the most that a job can have.
void add_nice(JobSpec& spec, int64_t amount);

}  // namespace bulkhead::control::inline controller
