// One srun runs one program. A heterogeneous one has several steps, which are its parts.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "api/submit/job_options.h"
#include "front/cli/run/step_streams.h"
#include "model/replies.h"
#include "wire/mpi_messages.h"

namespace bulkhead::front::inline cli {

struct StepPart {
  const api::JobOptions* options = nullptr;
  StepGranted granted;
};
using StepParts = std::vector<StepPart>;

// The nodes of all parts, with their ranks. Nothing, if there is only one part.
std::vector<MpiNode> joint_world(const StepParts& parts);
// What makes the tasks see one job and one step. Nothing, if that is all there is.
std::vector<std::string> joint_variables(const StepParts& parts);

// The streams of all parts, as those of one step. StepStreams says what the methods do.
class JointStreams {
 public:
  void add(StepStreams streams, size_t nodes) { parts_.push_back({std::move(streams), nodes}); }
  StepStreams& of_part(size_t part) { return parts_[part].streams; }

  void add_viewer(size_t node, Fd socket);
  void dismiss_viewers();
  Instant watch(PollSet& set);
  void hurry();
  void end_when_dry();
  bool done() const;
  int write_error() const;

 private:
  struct Part {
    StepStreams streams;
    size_t nodes;
  };
  std::deque<Part> parts_;
};

}  // namespace bulkhead::front::inline cli
