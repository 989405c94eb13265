// The right to lead, where several hosts can reach a store. A thread of its own keeps it.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "control/store/address.h"

namespace bulkhead::control::inline store {

// Between renewals. Several fit in kLeaseTerm, so one slow renewal does not end a leader's term.
inline constexpr std::chrono::milliseconds kLeaseBeat(500);

struct Candidate {
  std::string name = "command";
  // Its state directory. Whoever has that one's pid file knows that the last holder there is gone.
  std::string place;
  bool has_rivals = false;
  // A last check when it has a shared file's lock, before it tells the others that it leads.
  std::function<Result<>()> vet;
};

class LeaseDriver;

class Lease {
 public:
  // Lets a beat pass while another holds the lease. Returns whether to go on waiting.
  using Wait = std::function<bool(const std::string& holder)>;

  // Without `wait`, fails with EBUSY as soon as the holder proves to be alive; with it, the code is
  // ECANCELED if it gives up. Null for a local file, which its directory's pid file guards.
  static Result<std::unique_ptr<Lease>> take(const StoreAddress& address,
                                             const Candidate& candidate = {},
                                             const Wait& wait = {});
  ~Lease();
  // So that a standby need not wait. A shared file's lock stays until the Lease is destroyed.
  void give_up();

  // 0 if taking the lease has not begun a new epoch.
  int64_t epoch() const { return epoch_; }
  // Whether nobody else can have taken over.
  bool is_held() const;
  std::vector<std::string> standbys() const;
  // Called at most once, and on any thread. Set it to nothing before what it uses goes.
  void on_loss(std::function<void(const Error&)> handler);
  // From now on, the lease is kept only until then: a stuck leader should lose it.
  void keep_until(Instant deadline) { deadline_ = deadline; }

 private:
  Lease(std::unique_ptr<LeaseDriver> driver, int64_t epoch, bool lapses, Instant taken);
  void keep();

  std::unique_ptr<LeaseDriver> driver_;
  int64_t epoch_;
  bool lapses_;
  std::atomic<Instant> renewed_;
  std::atomic<Instant> deadline_ = kNever;

  mutable std::mutex mutex_;  // for the rest
  std::condition_variable ending_;
  bool is_ending_ = false;
  std::optional<Error> loss_;
  std::function<void(const Error&)> on_loss_;
  std::vector<std::string> standbys_;
  std::thread renewer_{[this] { keep(); }};
};

}  // namespace bulkhead::control::inline store
