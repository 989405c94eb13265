// The controller's sockets, timers and commits. Events that are ready together form one batch and
// one transaction, and a batch's replies and orders leave only after its commit.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "controller/controller.h"
#include "io/link.h"
#include "io/user_directory.h"
#include "store/history.h"
#include "store/store.h"
#include "wire/node_messages.h"
#include "wire/state_paths.h"

namespace bulkhead {

class Server {
 public:
  Server(EventLoop& loop, const ClusterConfig& config, StatePaths paths);

  Result<> start();
  // Set if the server has stopped the loop because it cannot go on.
  const std::optional<Error>& fatal_error() const { return fatal_error_; }

 private:
  struct Connection {
    std::unique_ptr<Link> link;
    std::string node;  // empty until it has said hello
  };

  // server.cpp: batches and the store
  Result<> open_store();
  Result<> load_state();
  void apply(Event event);
  void close_batch_soon();
  void close_batch();
  void finish_commit(const Result<>& outcome);
  void recover(const Error& error);
  void watch_storage(const Error& error);
  void arm_wakeup();

  // connections.cpp: what agents send
  void accept(Fd socket);
  void receive(ConnectionId id, const Frame& frame);
  void greet(ConnectionId id, const std::string& node);
  void take_request(ConnectionId id, ClientRequest& message);
  void take_report(Reported report);
  Result<> gather_facts(Asked& asked);
  void disconnect(ConnectionId id);

  // effects.cpp: what goes out
  void release(Batch& batch);
  void send(ConnectionId to, decltype(ToAgent::body) body);
  void launch(SendLaunch& effect);
  void ask_store(AskStore effect);

  EventLoop& loop_;
  const ClusterConfig& config_;
  StatePaths paths_;
  std::optional<Error> fatal_error_;

  std::optional<Store> store_;       // the writer's, while a commit is under way
  std::optional<History> look_ups_;  // the loop's
  std::optional<History> history_;   // the reader's
  std::optional<Controller> controller_;
  std::optional<Batch> committing_;
  bool batch_is_due_ = false;
  std::string storage_fault_;
  std::optional<std::vector<Reported>> deferred_reports_;

  std::map<ConnectionId, Connection> connections_;
  ConnectionId last_connection_ = 0;
  std::optional<Listener> listener_;
  Timer gathering_;
  bool is_gathering_ = false;
  Timer wakeup_;
  std::optional<UnixTime> wakeup_time_;
  Timer storage_check_;
  Timer deferral_;

  // Last, so that their threads end before what they use.
  UserDirectory users_;
  Workers reader_{1};
  Workers writer_{1};
};

}  // namespace bulkhead
