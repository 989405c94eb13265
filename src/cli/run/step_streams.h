// srun's side of a step's input, output and errors.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/streams.h"
#include "model/job.h"
#include "wire/node_messages.h"

namespace bulkhead {

class StepStreams {
 public:
  // Opens the files that all tasks share. Names that differ by task or node go into `request`, for
  // the nodes to open.
  static Result<StepStreams> open(const Streams& asked, const Job& job, const Step& step,
                                  AttachStep& request);

  // The three descriptors for one node, whose tasks begin at `first_task`.
  Result<std::vector<Fd>> connect(uint32_t first_task, uint32_t tasks);

  // Returns when it wants to be asked again.
  Instant watch(PollSet& set);
  void end_when_dry();
  bool done() const { return output_.done() && errors_.done(); }
  // errno, if output was lost for another reason than that its reader left.
  int write_error() const;

 private:
  StepStreams(Fd input, Fd output, Fd errors, bool whole_lines, std::optional<uint32_t> input_task);

  bool reads_terminal_;
  std::optional<uint32_t> input_task_;
  Splitter input_;
  Merger output_;
  Merger errors_;
};

}  // namespace bulkhead
