// Lines of sacct's output as the store's records.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "model/job.h"
#include "tools/sim/sacct_table.h"

namespace bulkhead::tools::inline importer {

struct SlurmJob {
  Job job;  // not final if Slurm had not finished it
  std::vector<Step> steps;
};

class SacctRecords {
 public:
  // `check` sees a job when its own line is read, and `take` when its steps have been, too.
  using Handler = std::function<Result<>(const SlurmJob&)>;
  SacctRecords(Handler check, Handler take) : check_(std::move(check)), take_(std::move(take)) {}

  Result<> read(std::string_view line);
  Result<> finish();
  // Those that Bulkhead has no place for: extern and interactive steps, and any that never ended.
  size_t steps_left_out() const { return steps_left_out_; }

 private:
  Result<> check_header() const;
  Result<Job> read_job(JobId id);
  Result<JobSpec> read_spec();
  Result<> read_owner(JobSpec& spec);
  Result<> read_array(Job& job) const;
  Result<> read_run(Job& job, UnixTime start) const;
  Result<> read_step(std::string_view name);

  Handler check_;
  Handler take_;
  SacctTable table_;
  std::optional<SlurmJob> open_;
  std::map<std::string, std::optional<UserId>, std::less<>> uids_;
  size_t steps_left_out_ = 0;
};

}  // namespace bulkhead::tools::inline importer
