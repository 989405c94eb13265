// What a controller's process does between its terms as the leader: it stands by.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "base/result.h"
#include "control/store/lease.h"
#include "control/store/witness.h"
#include "model/membership.h"
#include "wire/state_paths.h"

namespace bulkhead::control::inline server {

// The code of a term that has ended because an administrator asked for it.
inline constexpr int kHandedOver = EREMCHG;

// Takes from a configuration what a state directory that is on one machine must not use: the
// controllers' hosts and, if it is `bulkhead up` that tries a real site's, that site's database.
void fit_to_directory(Membership& membership, const StatePaths& paths);

class Candidacy {
 public:
  Candidacy(StatePaths paths, int signal_queue)
      : paths_(std::move(paths)), signal_queue_(signal_queue) {}

  // Blocks until this controller may lead. The lease is null for a local store.
  Result<std::shared_ptr<Lease>> win(const Membership& membership);
  void note_term() { has_served_ = true; }
  // After a term, or a try at one: whether there is to be another. If so, it has waited a while.
  bool outlive(const Error& error);
  bool is_told_to_stop() const { return is_told_to_stop_; }

  // From the first win() on. The store stays the same for as long as the process lives.
  const StoreAddress& store() const { return *store_; }
  const std::shared_ptr<Witness>& witness() const { return witness_; }
  const Candidate& candidate() const { return candidate_; }

 private:
  Result<> await_beginning(const Membership& membership);
  bool pause(std::chrono::milliseconds length);
  void say_once(const std::string& text);

  StatePaths paths_;
  int signal_queue_;
  std::optional<StoreAddress> store_;
  std::shared_ptr<Witness> witness_;
  Candidate candidate_;
  bool may_wait_ = false;  // else whoever starts it wants to hear at once what is wrong
  bool has_served_ = false;
  bool has_stood_by_ = false;
  bool is_told_to_stop_ = false;
  std::string last_said_;
};

// The name that a cluster's SQLite store gets when the cluster has been copied out of it.
inline std::string retired_name(const std::string& file) { return file + ".copied"; }

// A blank store is refused while the cluster's jobs are in one that the configuration named before.
Result<> check_nothing_is_left_behind(const StoreAddress& blank, const StatePaths& paths,
                                      const Membership& membership);

}  // namespace bulkhead::control::inline server
