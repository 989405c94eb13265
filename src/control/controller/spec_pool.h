// Keeps waiting jobs small. Jobs that differ only in their texts (name, command line, paths and the
// like) share one spec, in which those texts are empty, and each keeps just how its own differ from
// the first such job's. A run of jobs that differ alike shares even that.
#pragma once

#include <absl/container/btree_map.h>

#include <memory>
#include <unordered_map>

#include "model/job.h"

namespace bulkhead::control::inline controller {

class SpecPool {
 public:
  void pack(Job& job);
  // Does nothing to a job that is not packed.
  void unpack(Job& job);
  // A copy with all of its texts.
  Job whole(const Job& job) const;
  std::string name_of(const Job& job) const;
  size_t memory_bytes() const;

 private:
  struct Pattern;
  struct Hash {
    size_t operator()(const JobSpec* spec) const;
  };
  struct Same {
    bool operator()(const JobSpec* a, const JobSpec* b) const { return a == b || *a == *b; }
  };

  // A count of its holders, a size and the bytes, in one block: a shared_ptr would double its cost.
  struct Release {
    void operator()(uint32_t* holders) const;
  };
  using Difference = std::unique_ptr<uint32_t, Release>;

  Difference keep(JobId job, const std::string& bytes);

  std::unordered_map<const JobSpec*, std::shared_ptr<Pattern>, Hash, Same> patterns_;
  absl::btree_map<JobId, Difference> differences_;
  size_t difference_bytes_ = 0;
};

}  // namespace bulkhead::control::inline controller
