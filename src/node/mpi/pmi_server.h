// Answers the PMI-1 and PMI-2 requests of one node's ranks. It makes no system call: bytes go in,
// and bytes and messages for srun come out.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "node/mpi/pmi_message.h"
#include "node/mpi/world.h"

namespace bulkhead::node::inline mpi {

class PmiServer {
 public:
  PmiServer(const MpiWorld& world, MpiSender to_srun, size_t most_bytes = kMostMpiBytes);

  // A rank is named by its place among the node's. One that breaks the protocol ends the step.
  void hear(uint32_t local, std::string_view bytes);
  // The caller removes what it has sent, and reads no more from a rank until this is empty.
  std::string& unsent(uint32_t local) { return ranks_[local].unsent; }
  // A piece of what all nodes brought to the barrier.
  void hear(const MpiFence& piece);

  // Whether the rank seems to be at the barrier in MPICH's MPI_Finalize: it shared its address
  // before an earlier barrier, and brings nothing to this one.
  bool is_at_last_barrier(uint32_t local) const;
  // Lets it out early. Any request but its farewell still waits for the others to arrive.
  void release(uint32_t local);

 private:
  using Fields = decltype(PmiMessage::fields);
  using Table = std::unordered_map<std::string, std::string>;

  struct Rank {
    uint32_t number = 0;
    PmiVersion version = PmiVersion::kOne;
    std::string unread;
    std::string unsent;
    uint32_t barriers = 0;
    std::optional<PmiMessage> at_barrier;  // each has the request that is still to be answered
    std::optional<PmiMessage> awaits_attribute;
    bool is_ignored = false;
    bool has_shared_address = false;
    bool has_published = false;  // since the last barrier
    bool is_released = false;
  };

  Result<> serve_pmi1(Rank& rank, const PmiMessage& request);
  Result<> serve_pmi2(Rank& rank, const PmiMessage& request);
  void greet(Rank& rank, const PmiMessage& request);
  void finish(Rank& rank);
  void abort_step(Rank& rank, const PmiMessage& request);
  Result<> put(Rank& rank, const PmiMessage& request);
  Result<> put_attribute(Rank& rank, const PmiMessage& request);
  void get_attribute(Rank& rank, const PmiMessage& request);
  Result<> enter_barrier(Rank& rank, const PmiMessage& request);
  Result<> store(Table& table, std::string_view key, std::string_view value);

  static void reply(Rank& rank, std::string command, Fields fields = {});
  static void respond(Rank& rank, const PmiMessage& request, Fields fields = {});
  static void respond_with_value(Rank& rank, const PmiMessage& request, const Table& table);

  const std::string name_;
  const std::string size_;
  const MpiSender to_srun_;
  const size_t most_bytes_;
  std::vector<Rank> ranks_;
  Table values_;
  Table job_attributes_;
  Table node_attributes_;
  size_t stored_bytes_ = 0;
  size_t at_barrier_ = 0;
  std::string published_;  // since the last barrier: each key and each value in a frame
  std::string gathered_;
};

}  // namespace bulkhead::node::inline mpi
