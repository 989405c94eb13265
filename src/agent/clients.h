// The commands on this host. Each has at most one request open, so none can fill the agent's
// memory.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include "io/link.h"
#include "wire/node_messages.h"
#include "wire/unix_socket.h"

namespace bulkhead {

class Clients {
 public:
  struct Hooks {
    // These return false if the controller, or the attempt's keeper, is not there.
    std::function<bool(decltype(FromAgent::body))> to_controller;
    std::function<bool(AttemptId, const ToKeeper&, std::vector<Fd>)> to_keeper;
  };

  Clients(EventLoop& loop, Hooks hooks) : loop_(loop), hooks_(std::move(hooks)) {}

  void accept(Fd socket);
  void reply(const ClientReply& reply);
  // These answer the requests whose replies will now never come.
  void controller_is_gone();
  void attempt_is_over(AttemptId attempt);

 private:
  struct Client {
    std::unique_ptr<Link> link;
    Peer peer;
    uint64_t request = 0;
  };

  void receive(Client* client, Frame frame);
  void refuse(uint64_t request, RefusalKind kind, std::string message, std::string detail = "");
  void drop(Client* client);

  EventLoop& loop_;
  Hooks hooks_;
  std::map<Client*, std::unique_ptr<Client>> clients_;
  std::map<uint32_t, size_t> connections_by_user_;
  std::map<uint64_t, Client*> requests_;
  std::map<uint64_t, AttemptId> with_keepers_;
  uint64_t last_request_ = first_request_number();

  static uint64_t first_request_number();
};

}  // namespace bulkhead
