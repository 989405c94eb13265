// srun's part in MPI: it joins the nodes' barriers, routes their fetches, and sees when the ranks
// that are left would wait for ever. It makes no system call.
#pragma once

#include <cstdint>
#include <deque>
#include <list>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "wire/mpi_messages.h"

namespace bulkhead::front::inline cli {

// Why the step must be ended.
struct MpiVerdict {
  std::string cause;
  std::optional<int> status;  // for srun to exit with
  bool can_wait = false;      // the other ranks may be about to exit by themselves
};

class MpiCoordinator {
 public:
  // With `spares_survivors`, a rank's death ends the step only if others wait for it at a barrier.
  MpiCoordinator(const std::vector<std::vector<uint32_t>>& ranks_by_node, bool spares_survivors,
                 size_t most_bytes = kMostMpiBytes);
  MpiCoordinator(const MpiCoordinator&) = delete;

  void hear(uint32_t node, MpiExchange message);
  void note_exit(uint32_t number, std::optional<int> wait_status);  // of a rank; none: it is lost
  // Its helper is gone, with or without a word about its ranks.
  void note_end_of(uint32_t node);

  // The next encoded StepControl for the node, or null. Nodes share the copy of a barrier's data.
  std::shared_ptr<const std::string> take_for(uint32_t node);
  std::optional<MpiVerdict> verdict() const;

 private:
  struct Rank {
    uint32_t node = 0;
    uint32_t meetings = 0;
    bool is_in_mpi = false;
    bool has_exited = false;
    std::optional<int> wait_status;
  };

  struct Node {
    std::vector<uint32_t> ranks;
    std::deque<std::shared_ptr<const std::string>> unsent;
    bool is_over = false;
  };

  struct OpenFence {
    MpiFence all;
    std::set<uint32_t> nodes;
    std::set<uint32_t> missing;
  };

  void take(uint32_t node, const MpiProgress& progress);
  void take(uint32_t node, MpiFence part);
  void take(uint32_t node, const MpiFetch& request);
  void take(uint32_t node, MpiFetched reply);
  void take(uint32_t node, const MpiAbort& abort);
  bool hold(size_t bytes);
  void send(const std::set<uint32_t>& nodes, MpiExchange message);
  void decide(MpiVerdict verdict);
  void note_absence(uint32_t node);
  MpiVerdict blame(uint32_t rank, std::string_view circumstance) const;
  MpiVerdict blame_absence(uint32_t rank) const;

  const bool spares_survivors_;
  const size_t most_bytes_;
  size_t held_bytes_ = 0;  // outlives the nodes' messages, which count themselves out of it
  std::vector<Rank> ranks_;
  std::vector<Node> nodes_;
  std::list<OpenFence> fences_;
  std::set<std::pair<uint32_t, uint32_t>> fetches_;  // unanswered: the rank, and who asks

  size_t in_mpi_ = 0;  // of those still running
  uint32_t most_meetings_ = 0;
  std::optional<uint32_t> earliest_leaver_;  // of those that exited, it came to the fewest
  std::optional<uint32_t> deserter_;         // it exited without finishing
  std::optional<MpiVerdict> verdict_;
};

}  // namespace bulkhead::front::inline cli
