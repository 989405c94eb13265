#include "node/contain/verdict.h"

#include "base/format.h"
#include "base/memory_advice.h"
#include "base/units.h"

namespace bulkhead::node::inline contain {
namespace {

std::string next_request(uint64_t limit, uint64_t usage) {
  return format_megabytes(megabytes_after_kill(limit, usage));
}

std::string what_happened(const MemoryKill& kill) {
  const std::string usage = describe_bytes(kill.usage);
  switch (kill.killer) {
    case Killer::kGuard:
      if (kill.evidence.empty()) {
        return format(
            "the guard killed a process because other jobs stalled while this one, the largest, "
            "used {}",
            usage);
      }
      return format("the guard killed a process because the job was thrashing ({}) while using {}",
                    kill.evidence, usage);
    case Killer::kPoller:
      return format("a process was killed when polling found {} in use", usage);
    case Killer::kKernel:
      break;
  }
  return format("the kernel killed a process with {} in use", usage);
}

MemoryVerdict find_cause(const MemoryKill& kill, const MemoryBudget& budget) {
  const std::string happened = what_happened(kill);
  if (kill.at == LimitOwner::kInner) {
    return {true, Cause::kInnerLimit,
            format("Out of memory: {}, at a limit that the job had set for a part of itself; raise "
                   "that one.",
                   happened)};
  }
  if (kill.at == LimitOwner::kStep && budget.step_limit) {
    return {
        true, Cause::kStepLimit,
        format("Out of memory: {}, at the step's limit of {}; give srun more next time, such as "
               "--mem={}.",
               happened, describe_bytes(*budget.step_limit),
               next_request(*budget.step_limit, kill.usage))};
  }
  const uint64_t limit = budget.job_limit.value_or(0);
  // A limit as high as the cap on all jobs is reached together with it, in either order.
  const bool filled_its_limit = budget.fills_cap && kill.usage >= limit - limit / 20;
  if (!budget.job_limit || (kill.at == LimitOwner::kNode && !filled_its_limit)) {
    return {
        false, Cause::kNodeMemory,
        format("The node ran out of memory: {}, which was within the job's limit, so the job is "
               "not at fault and need not ask for more.",
               happened)};
  }
  if (budget.set_by_reserve) {
    return {
        true, Cause::kNodeReserve,
        format("Out of memory: {}, at a limit of {}, which is all that this node could spare{} "
               "after its reserve for the system; use less, or a node with more memory.",
               happened, describe_bytes(limit),
               budget.requested ? format(" of the {} requested", describe_bytes(*budget.requested))
                                : "")};
  }
  return {true, Cause::kJobLimit,
          format("Out of memory: {}, at the job's limit of {}; ask for more next time, such as "
                 "--mem={}.",
                 happened, describe_bytes(limit),
                 next_request(budget.requested.value_or(limit), kill.usage))};
}

}  // namespace

MemoryVerdict judge(const MemoryKill& kill, const MemoryBudget& budget) {
  MemoryVerdict verdict = find_cause(kill, budget);
  verdict.killer = kill.killer;
  return verdict;
}

}  // namespace bulkhead::node::inline contain
