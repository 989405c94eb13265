// The server of a fault simulation: events in, then a batch is closed, committed and released in
// three steps.
#pragma once

#include <optional>

#include "control/controller/controller.h"
#include "tools/sim/faults/model_network.h"

namespace bulkhead::tools::inline sim {

class ModelServer {
 public:
  ModelServer(FaultRun& run, const ClusterConfig& site, ModelStore& store, GroundTruth& truth,
              Checker& checker, ModelNetwork& network)
      : run_(run),
        site_(site),
        store_(store),
        truth_(truth),
        checker_(checker),
        network_(network) {}

  std::optional<control::Controller>& controller() { return controller_; }
  UnixTime time() const { return run_.now + clock_error_; }
  bool has_batch() const { return batch_.has_value(); }
  bool is_idle() const { return !batch_ && !batch_is_due_; }

  void start();
  void crash();
  void set_clock(int64_t seconds);
  void apply(control::Event event);
  void serve(control::ConnectionId id);
  Result<> advance_batch();
  // What the controller cannot know of the jobs on a node.
  void excuse(const ModelNetwork::Node& node, bool TrueWork::*reason);

 private:
  using Link = ModelNetwork::Link;
  using Node = ModelNetwork::Node;

  void drop(control::ConnectionId id);
  Result<> release();
  void note_in_truth(const control::Event& event);

  FaultRun& run_;
  const ClusterConfig& site_;
  ModelStore& store_;
  GroundTruth& truth_;
  Checker& checker_;
  ModelNetwork& network_;
  int64_t clock_error_ = 0;
  std::optional<control::Controller> controller_;
  bool batch_is_due_ = false;
  std::optional<control::Batch> batch_;  // closed, and not yet released
  bool is_committed_ = false;
  size_t live_at_close_ = 0;
};

}  // namespace bulkhead::tools::inline sim
