// srun's side of a step's input, output and errors.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "base/streams.h"
#include "model/job.h"
#include "wire/audience.h"
#include "wire/node_messages.h"

namespace bulkhead {

class StepStreams {
 public:
  // Opens the files that all tasks share. Names that differ by task or node go into `request`, for
  // the nodes to open.
  static Result<StepStreams> open(const Streams& asked, const Job& job, const Step& step,
                                  AttachStep& request);

  // Before connect().
  void start_input_with(std::string bytes) { first_input_ = std::move(bytes); }
  // The three descriptors for the next node, which has these tasks.
  Result<std::vector<Fd>> connect(const std::vector<uint32_t>& tasks, const AttachStep& request);
  // An sattach wants the output of this node, counted in the order of connect().
  void add_viewer(size_t node, Fd socket) { audiences_[node].add(std::move(socket)); }
  void dismiss_viewers();

  // Returns when it wants to be asked again.
  Instant watch(PollSet& set);
  void end_when_dry();
  bool done() const { return output_.done() && errors_.done(); }
  // errno, if output was lost for another reason than that its reader left.
  int write_error() const;

 private:
  StepStreams(Fd input, Fd output, Fd errors, bool whole_lines);

  bool reads_terminal_;
  std::string first_input_;
  std::deque<Audience> audiences_;
  Splitter input_;
  Merger output_;
  Merger errors_;
};

}  // namespace bulkhead
