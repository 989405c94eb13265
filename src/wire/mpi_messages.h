// What srun and the helpers of a step say to each other for the sake of MPI.
#pragma once

#include <cstdint>
#include <string>

namespace bulkhead {

struct MpiSettings {
  std::string kind;  // as --mpi spells it; empty: whichever the program asks for
};

// srun collects one from each node, and gives each node all of them.
struct MpiExchange {
  uint32_t round = 0;
  std::string bytes;
};

}  // namespace bulkhead
