// One term as the leader: the lease, the store that it gives the right to, and the term's end.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>

#include "control/server/candidacy.h"
#include "control/server/server_settings.h"
#include "control/store/history.h"
#include "control/store/store.h"
#include "io/event_loop.h"

namespace bulkhead::control::inline server {

class Term {
 public:
  Term(EventLoop& loop, Candidacy& candidacy, const ServerSettings& settings)
      : loop_(loop), candidacy_(candidacy), settings_(settings) {}

  // Stands by until it may lead. Returns whether that took a lease.
  Result<bool> win();
  Result<> open_store(const StatePaths& paths);
  // Keeps the lease only for as long as the loop turns.
  void show_pulse();

  // Nothing may leave or be committed once this is false.
  bool is_leading();
  // Stops the loop. From any thread.
  void step_down(const Error& cause);
  // Steps down if a node has a job that a new store lacks.
  bool shows_lost_store(const Register& registration);
  // No reply if it has stepped down: the caller asks again until the one that it wants answers.
  std::optional<Reply> hand_over(uint32_t controller);
  // Breaks off every wait for the store, and lets a standby take over.
  void give_up();
  std::optional<Error> end();

  const std::string& leader() const { return candidacy_.candidate().name; }
  std::vector<std::string> standbys() const;
  uint64_t epoch() const { return store_->epoch(); }
  const StoreAddress& address() const { return candidacy_.store(); }
  Patience patience() const { return {.is_over = &is_over_}; }
  // A connection each for the committer, the event loop, and the thread that reads listings.
  Store& store() { return *store_; }
  History& look_ups() { return *look_ups_; }
  History& listings() { return *listings_; }

 private:
  EventLoop& loop_;
  Candidacy& candidacy_;
  const ServerSettings& settings_;
  std::atomic<bool> is_over_ = false;
  std::mutex end_mutex_;
  std::optional<Error> end_;
  Timer pulse_{loop_};
  std::shared_ptr<Lease> lease_;  // null for a local store; it ends after all that it guards
  std::optional<Store> store_;
  std::optional<History> look_ups_;
  std::optional<History> listings_;
  Instant doubt_store_until_;  // a new one may stand where another was lost
};

}  // namespace bulkhead::control::inline server
