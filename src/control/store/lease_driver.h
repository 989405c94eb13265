// How a Lease is taken and kept in each kind of store.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "control/store/lease.h"

namespace bulkhead::control::inline store {

// A leader acts for this long after it asked for a renewal. A standby takes over when it has seen
// none for longer than that, so neither needs to know the other's time.
inline constexpr std::chrono::seconds kLeaseTerm(4);
inline constexpr std::chrono::seconds kTakeoverAfter(5);
// A leader without rivals has no reason to hurry.
inline constexpr std::chrono::seconds kLoneTerm(10);

struct LeaseHolder {
  bool is_ours = false;
  int64_t epoch = 0;
  std::string holder;
  bool holder_is_alive = false;
};

class LeaseDriver {
 public:
  virtual ~LeaseDriver() = default;

  virtual Result<LeaseHolder> try_to_take() = 0;
  // Returns the standbys. ESTALE: another leads.
  virtual Result<std::vector<std::string>> renew() = 0;
  virtual void release() = 0;
};

Result<std::unique_ptr<LeaseDriver>> open_postgres_lease(const StoreAddress& address,
                                                         const Candidate& candidate);
Result<std::unique_ptr<LeaseDriver>> open_file_lease(const StoreAddress& address,
                                                     const Candidate& candidate);

// The type or option that keeps a device's locks on one host, by /proc/self/mountinfo; or "".
std::string why_locks_are_local(std::string_view mountinfo, std::string_view device);

}  // namespace bulkhead::control::inline store
