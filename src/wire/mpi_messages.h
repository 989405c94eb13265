// What srun, the helpers of a step and their PMIx servers say to each other for the sake of MPI.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace bulkhead::inline wire {

// Of what a step's ranks publish, the most that a helper or srun holds.
inline constexpr size_t kMostMpiBytes = size_t{64} << 20;

struct MpiSettings {
  bool offers_pmi = false;
  bool offers_pmix = false;
  bool is_required = false;  // they were asked for by name
  std::string world;         // names the step to its ranks; other users cannot guess it
};

// To srun: a rank has begun to use MPI, has entered a barrier, or has finished.
struct MpiProgress {
  uint32_t rank = 0;
  uint32_t meetings = 0;  // how often it has come to a point that every rank must reach
  bool finished = false;
};

// To srun: a node's ranks are all at a barrier, with this data. From srun: a piece of every node's.
struct MpiFence {
  bool is_pmix = false;
  std::vector<uint32_t> ranks;  // ascending; empty: all
  std::string data;
  bool continues = false;  // another piece follows
};

// Through srun to the node of `rank`: what has it published?
struct MpiFetch {
  uint32_t rank = 0;
  uint32_t asker = 0;  // a node, by its place in the step
};

struct MpiFetched {
  MpiFetch request;
  std::optional<std::string> data;
};

// To srun: end the step.
struct MpiAbort {
  std::string cause;
  std::optional<int32_t> exit_code;
};

struct MpiExchange {
  std::variant<MpiProgress, MpiFence, MpiFetch, MpiFetched, MpiAbort> body;
};

struct MpiNode {
  std::string name;
  std::vector<uint32_t> ranks;
};

// A step, seen from one of its nodes. It is a helper's first word to its PMIx server.
struct MpiWorld {
  std::string name;
  std::vector<MpiNode> nodes;
  uint32_t own_node = 0;
  std::string directory;  // for the ranks' files on this node; made when it is needed
};

}  // namespace bulkhead::inline wire
