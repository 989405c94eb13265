// The ranks are told a port before libpmix runs, and libpmix cannot take over a listening socket.
// So each connection to that port is joined to one of our own to the port that libpmix chose.
#pragma once

#include <netinet/in.h>

#include <array>
#include <functional>
#include <list>
#include <string>

#include "base/fd.h"
#include "base/poll_set.h"

namespace bulkhead::node::inline mpi {

// On a free port, which it puts in `port`.
Result<Fd> listen_on_loopback(uint16_t& port);

class PmixProxy {
 public:
  // Starts libpmix if need be, and says where it listens.
  using ServerFinder = std::function<Result<sockaddr_in>()>;

  // Any user of the host can reach the port. Only a caller whose greeting has `password` in it is
  // put through, so no other can make libpmix start, or make the step fail.
  //
  // A lone rank's task may run many programs, each a world of its own, which libpmix would take for
  // one. So with one rank, each call is served by a fork of this process, which must have no
  // threads.
  PmixProxy(Fd listener, std::string password, size_t ranks, ServerFinder find_server);

  void watch(PollSet& set);
  // In such a fork: its program has gone.
  bool is_done() const { return !listener_ && calls_.empty(); }
  // After this fails, no rank can be served.
  const Result<>& health() const { return health_; }

 private:
  struct End {
    Fd socket;
    std::string unsent;
  };

  struct Call {
    std::array<End, 2> ends;  // the caller's and the server's
    bool is_through = false;
    bool is_over = false;
  };

  void accept_calls();
  void move_bytes(Call& call, size_t side);
  Result<> put_through(Call& call);

  Fd listener_;
  std::string password_;
  size_t ranks_;
  ServerFinder find_server_;
  std::list<Call> calls_;
  Result<> health_;
};

}  // namespace bulkhead::node::inline mpi
