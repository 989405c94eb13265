// srun's side of a step's input, output and errors.
#pragma once

#include <array>
#include <deque>
#include <string>
#include <vector>

#include "base/streams.h"
#include "model/job.h"
#include "tunnel/node_calls.h"
#include "wire/audience.h"
#include "wire/client_messages.h"

namespace bulkhead::front::inline cli {

class StepStreams {
 public:
  // Opens the files that all tasks share. Names that differ by task or node go into `request`, for
  // the nodes to open.
  static Result<StepStreams> open(const Streams& asked, const Job& job, const Step& step,
                                  AttachStep& request);

  // Before add_node().
  void start_input_with(std::string bytes) { first_input_ = std::move(bytes); }
  // Returns the control socket of the node, which has these tasks.
  Result<Fd> add_node(const std::string& node, const std::vector<uint32_t>& tasks,
                      const AttachStep& request);
  // Asks all nodes at once. Returns one that refuses, if any does.
  std::optional<Unchanged> start_nodes(const api::Session& session, int interrupt);
  // An sattach wants the output of this node, counted in the order of add_node().
  void add_viewer(size_t node, Fd socket) { audiences_[node].add(std::move(socket)); }
  void dismiss_viewers();

  // Returns when it wants to be asked again.
  Instant watch(PollSet& set);
  // The tasks are being killed, so neither a node that is out of reach nor a reader that has
  // stalled is worth a long wait.
  void hurry();
  // To be called in every turn from when all nodes are over.
  void end_when_dry();
  bool done() const { return output_.done() && errors_.done() && calls_.has_delivered(); }
  // errno, if output was lost for another reason than that its reader left.
  int write_error() const;

 private:
  StepStreams(AttemptId attempt, Fd input, Fd output, Fd errors, bool whole_lines);

  void pass_over_stalled_readers();

  tunnel::NodeCalls calls_;
  std::array<int, 2> sinks_;  // the Mergers' own
  Instant readers_due_ = kNever;
  bool has_lost_a_node_ = false;
  bool reads_terminal_;
  std::string first_input_;
  std::deque<Audience> audiences_;
  Splitter input_;
  Merger output_;
  Merger errors_;
};

}  // namespace bulkhead::front::inline cli
