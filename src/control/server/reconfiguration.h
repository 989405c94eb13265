// Takes up a new configuration. It is like a restart, but the connections stay.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "control/server/committer.h"

namespace bulkhead::control::inline server {

class Reconfiguration {
 public:
  struct Hooks {
    Callback on_change;  // the settings have been replaced
    Callback on_finish;
  };

  Reconfiguration(EventLoop& loop, const ConfigSource& source, const StatePaths& paths,
                  ServerSettings& settings, Agents& agents, Callers& callers, Committer& committer,
                  Hooks hooks)
      : source_(source),
        paths_(paths),
        settings_(settings),
        agents_(agents),
        callers_(callers),
        committer_(committer),
        hooks_(std::move(hooks)),
        patience_(loop) {}

  // Reads the files again, to take effect with the next batch. Changes nothing if they are refused.
  void begin(const StoreAddress& store, std::optional<ClientId> asker);
  // The agent has registered, or never will.
  void stop_awaiting(ConnectionId id);
  void abandon(const Error& cause);

  bool awaits_agents() const { return !unregistered_.empty(); }
  bool is_under_way() const { return next_ || awaits_agents(); }

 private:
  Result<ServerSettings> read_next(const StoreAddress& store) const;
  void tell_everybody();
  void finish();

  const ConfigSource& source_;
  const StatePaths& paths_;
  ServerSettings& settings_;
  Agents& agents_;
  Callers& callers_;
  Committer& committer_;
  Hooks hooks_;
  std::optional<ServerSettings> next_;
  std::set<ConnectionId> unregistered_;
  std::vector<ClientId> askers_;
  Timer patience_;
};

}  // namespace bulkhead::control::inline server
