// Reaps a keeper's children, and starts those that do work for it which might block.
#pragma once

#include <set>

#include "node/keeper/phase.h"
#include "node/keeper/setting.h"

namespace bulkhead::node::inline keeper {

class Children {
 public:
  // For a step's first process.
  using OnExit = std::function<void(StepId, int wait_status)>;

  Children(const JobSetting& setting, Compartment& compartment, OnExit on_exit)
      : setting_(setting), compartment_(compartment), on_exit_(std::move(on_exit)) {}

  // Returns whether any child is left.
  bool reap();
  void note_step_started() { may_have_any_ = true; }
  // False if the keeper was childless at the last reap(), and has started no step since.
  bool may_have_any() const { return may_have_any_; }

  // Workers run outside the job's cgroups.
  void start_worker(const std::function<void()>& work);
  // Has one append to the job's error output.
  void tell_job(const std::string& text);
  Wait await_workers(Instant deadline) const;
  // Kills those that do not end soon.
  Wait end_workers();

 private:
  const JobSetting& setting_;
  Compartment& compartment_;
  OnExit on_exit_;
  std::set<pid_t> workers_;
  bool may_have_any_ = false;
};

}  // namespace bulkhead::node::inline keeper
