// A waiting job's spec in a few bytes, as the controller keeps it and as listings carry it.
//
// What differs from one of a user's jobs to the next is the job's own part: its figures (tasks,
// memory, time limit and the like) and its texts (name, paths, constraint and the like). The rest
// is in a pattern that many jobs share.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/job_spec.h"

namespace bulkhead::inline model {

// Goes up with any change to the bytes. A command of another version gets whole specs.
inline constexpr uint32_t kPackingVersion = 1;

struct SpecPattern {
  uint64_t id = 0;
  JobSpec common;                  // the own part is blank here
  std::vector<std::string> texts;  // of its first job; the others keep how theirs differ
};

struct OwnPart {
  std::string figures;
  std::vector<std::string> texts;
};

// Leaves it blank in the spec.
OwnPart take_own_part(JobSpec& spec);
std::string pack_own_part(const OwnPart& own, const SpecPattern& pattern);

// Unpacks one job after another into the same spec, which costs far less than making one for each.
class SpecReader {
 public:
  enum class Depth : uint8_t {
    kRequest,  // what the scheduler reads; the other texts are blank or an earlier job's
    kName,
    kWhole,
  };

  // False if the bytes are malformed.
  bool read(const SpecPattern& pattern, std::string_view packed, Depth depth);
  // Null before the first read.
  const std::shared_ptr<JobSpec>& spec() const { return spec_; }

 private:
  std::shared_ptr<JobSpec> spec_;
  std::optional<uint64_t> pattern_;
  uint64_t unlike_pattern_ = 0;  // a bit for each text
  std::string list_;
};

}  // namespace bulkhead::inline model
