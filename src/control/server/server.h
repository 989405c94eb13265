// Wires together the objects that serve a cluster, and hands each what the agents send. A Server
// lasts for one term as the leader.
#pragma once

#include <optional>
#include <vector>

#include "control/server/maintenance.h"
#include "control/server/reconfiguration.h"
#include "control/server/request_pipeline.h"

namespace bulkhead::control::inline server {

class Server {
 public:
  Server(EventLoop& loop, ConfigSource source, StatePaths paths, Candidacy& candidacy);
  ~Server();

  // Stands by until it may lead.
  Result<> start();
  void reconfigure() { reconfiguration_.begin(term_.address(), std::nullopt); }
  // Set if the server has stopped the loop because it cannot go on.
  std::optional<Error> end_of_term() { return term_.end(); }

 private:
  void take_up_settings();
  void receive(ConnectionId id, const Frame& frame);
  bool serve(const Asked& asked);
  void take_upkeep(const Asked& asked, const UpkeepRequest& request);
  void take_report(Reported report);
  void defer_reports();
  void disconnect(ConnectionId id);
  void drop_connections(const Error& cause);

  // Each uses only those above it, and reaches those below through its hooks.
  ConfigSource source_;
  StatePaths paths_;
  ServerSettings settings_;
  Figures figures_;
  Term term_;
  Tokens tokens_;
  Agents agents_;
  Callers callers_;
  Observations observations_;
  ScriptRunner scripts_;
  Effects effects_;
  Committer committer_;
  Maintenance maintenance_;
  Reconfiguration reconfiguration_;
  RequestPipeline requests_;

  std::optional<std::vector<Reported>> deferred_reports_;
  Timer deferral_;
};

}  // namespace bulkhead::control::inline server
