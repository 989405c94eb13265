// The names of a job's input and output files: "slurm-%A_%3a.out".
#pragma once

#include <string>
#include <string_view>

#include "model/job.h"

namespace bulkhead::inline model {

// Who is opening the file, for %s, %t, %n and %N.
struct PatternPlace {
  StepId step = kBatchStep;
  uint32_t task = 0;
  uint32_t node_index = 0;
  std::string_view node;
};

// The absolute path for a pattern that is relative to `work_dir`.
std::string expand_file_pattern(std::string_view pattern, std::string_view work_dir, const Job& job,
                                const PatternPlace& place);

// Of a batch job, with sbatch's default filled in.
std::string_view output_pattern(const Job& job);

struct BatchPaths {
  std::string input;
  std::string output;
  std::string error;
};

// With sbatch's defaults filled in.
BatchPaths batch_paths(const Job& job);

}  // namespace bulkhead::inline model
