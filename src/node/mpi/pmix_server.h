// The process that hosts libpmix for one step on one node. A step's helper starts it when a rank
// first calls, by running its own program again under this name.
#pragma once

namespace bulkhead::node::inline mpi {

inline constexpr const char* kPmixServerName = "bulkhead-pmix";

// Standard input is a socket to the helper. It brings an MpiWorld with the socket on which ranks
// call, and then carries MpiExchange both ways. The server exits when the helper closes it.
[[noreturn]] void run_pmix_server();

}  // namespace bulkhead::node::inline mpi
