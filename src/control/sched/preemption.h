// Chooses the running jobs that give way to a waiting one.
#pragma once

#include <optional>
#include <vector>

#include "control/sched/plan.h"
#include "control/sched/site.h"

namespace bulkhead::control::inline sched {

struct Victim {
  JobId job = 0;
  PreemptMode mode = PreemptMode::kOff;
};

struct Preemption {
  std::vector<Victim> victims;  // those that are not giving way already
  Claims claims;
  std::vector<NodeShare> shares;
  bool must_wait = false;  // for jobs to leave; else suspensions suffice, and it starts at once
};

// Of a job in that partition and QOS.
bool might_preempt(const SiteView& site, const Partition& partition, const std::string& qos);
bool is_below(const SiteView& site, const Job& running, const Partition& partition,
              const std::string& qos);

// Nothing if the job cannot make enough room beside what the plan has promised to others.
std::optional<Preemption> plan_preemption(const SiteView& site, const Plan& plan,
                                          const Demand& demand, UnixTime now, Length length);

// How the job gives way if it has to, how long it has for that, and from when on it can be made to.
struct PreemptTerms {
  PreemptMode mode = PreemptMode::kOff;
  uint32_t grace_seconds = 0;
  UnixTime exempt_until = 0;
};

PreemptTerms preempt_terms(const SiteView& site, const Job& running);

}  // namespace bulkhead::control::inline sched
