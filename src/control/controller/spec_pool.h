// Keeps waiting jobs small. A packed job's spec is that of its pattern, in which the job's own part
// is blank: see model/packed_spec.h. A run of jobs with equal own parts shares even those.
#pragma once

#include <absl/container/btree_map.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "model/job.h"
#include "model/packed_spec.h"

namespace bulkhead::control::inline controller {

class SpecPool {
 public:
  struct Packed {
    const SpecPattern& pattern;
    std::string_view own_part;
  };

  void pack(Job& job);
  // Does nothing to a job that is not packed.
  void unpack(Job& job);
  // Nothing if it is not. Valid while it stays so.
  std::optional<Packed> packed(JobId job) const;

  // A copy with all of its spec.
  Job whole(const Job& job) const;
  // Its spec, with all that the scheduler reads. Valid until this is asked about another job.
  const JobSpec& request_of(const Job& job) const;
  std::string name_of(const Job& job) const;
  size_t memory_bytes() const;

 private:
  struct Pattern : SpecPattern {
    size_t jobs = 0;
  };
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
  using Block = std::unique_ptr<uint32_t, Release>;
  struct Kept {
    Pattern* pattern;
    Block own_part;
  };

  const std::shared_ptr<Pattern>& pattern_for(JobSpec common, const OwnPart& own);
  Block keep(JobId job, const std::string& bytes);
  const JobSpec& read(const Job& job, SpecReader::Depth depth) const;

  std::unordered_map<const JobSpec*, std::shared_ptr<Pattern>, Hash, Same> patterns_;
  uint64_t patterns_made_ = 0;
  absl::btree_map<JobId, Kept> jobs_;
  size_t block_bytes_ = 0;
  mutable SpecReader reader_;
  mutable JobId last_read_ = 0;
};

}  // namespace bulkhead::control::inline controller
