// Holds one job against the limits of its QOS, its partition's QOS and its associations.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "control/accounts/usage_book.h"

namespace bulkhead::control::inline accounts {

// A limit that applies to the job.
struct Bound {
  const AccountLimit* limit = nullptr;
  const Qos* qos = nullptr;                  // whose it is,
  const Association* association = nullptr;  // or else whose
  const Tally* tally = nullptr;              // what counts against it
};

struct Breach {
  Bound bound;
  double allowed = 0;
  double taken = 0;
  double wanted = 0;

  // Slurm's word for it. The text is static.
  std::string_view reason() const;
  std::string sentence() const;
};

class LimitCheck {
 public:
  // It keeps the references.
  LimitCheck(const ClusterConfig& config, const Registry& registry, const AccountTree& tree,
             const UsageBook& book, const JobSpec& spec, const Partition& partition);

  // What the jobs that start with this one want of each limit. The job adds its own.
  using Wanted = std::map<std::pair<const AccountLimit*, const Tally*>, double>;
  std::optional<Breach> at_start(const Tres& tres, uint32_t alongside = 0,
                                 std::span<const NodeShare> shares = {},
                                 Wanted* together = nullptr) const;
  std::optional<Breach> at_submission(uint32_t new_jobs) const;
  std::optional<uint32_t> most_minutes() const;
  std::optional<uint32_t> most_nodes() const;

 private:
  template <class Visit>
  void for_each_bound(Visit visit) const;
  bool is_overridden(const AccountLimit& limit, size_t by_first) const;
  bool denies_on_limit() const;
  double requested(const Tres& tres, std::string_view name) const;
  Breach measure(const Bound& bound, const Tres& tres, bool safe) const;

  const ClusterConfig& config_;
  const AccountTree& tree_;
  const UsageBook& book_;
  const JobSpec& spec_;
  const Partition& partition_;
  size_t branch_;
  const Qos* own_qos_;
  double usage_factor_ = own_qos_ != nullptr ? own_qos_->usage_factor : 1;
  std::array<const Qos*, 2> qos_{};  // in order of precedence; either may be null
};

}  // namespace bulkhead::control::inline accounts
