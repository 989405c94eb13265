// A job's record, which a test can start and end.
#pragma once

#include <gtest/gtest.h>

#include <memory>

#include "api/views/job_row.h"

namespace bulkhead {

class OneJob : public testing::Test {
 protected:
  OneJob() {
    *spec_ = {.user = "ada", .name = "a-very-long-name", .partition = "main"};
    spec_->time_limit_minutes = 9;
    spec_->work_dir = "/w";
    spec_->resources.memory_per_node_mb = 1024;
    view_.job = {.id = 41, .submit_time = 900, .spec = spec_};
    view_.wait_reason = "Resources";
  }

  void start() {
    view_.job.state = JobState::kRunning;
    view_.job.run.emplace() = {.start_time = 935,
                               .allocation = {.partition = "main", .time_limit_minutes = 9}};
    shares_of(view_.job) = {{.node = "n1", .tasks = 1, .cpus = {0, 1}, .memory_mb = 1024}};
    view_.job.run->allocation.node_list = "n1";
    view_.steps = {{.id = kBatchStep, .name = "batch", .shares = shares_of(view_.job)}};
  }

  void end(const Outcome& outcome) {
    start();
    view_.job.state = outcome.state;
    view_.job.end_time = 990;
    view_.job.outcome.emplace() = outcome;
  }

  std::shared_ptr<JobSpec> spec_ = std::make_shared<JobSpec>();
  JobView view_;
  api::RowContext context_{.cluster = "test", .now = 1000};
};

}  // namespace bulkhead
