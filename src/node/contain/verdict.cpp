#include "node/contain/verdict.h"

#include "base/format.h"
#include "base/memory_advice.h"
#include "base/units.h"

namespace bulkhead::node::inline contain {
namespace {

std::string more_next_time(uint64_t limit, uint64_t usage) {
  return "more next time, such as --mem=" + format_megabytes(megabytes_after_kill(limit, usage));
}

std::string what_happened(const MemoryKill& kill) {
  const std::string usage = describe_bytes(kill.usage);
  if (kill.killer == Killer::kKernel)
    return format("the kernel killed a process with {} in use", usage);
  if (kill.killer == Killer::kPoller)
    return format("a process was killed when polling found {} in use", usage);
  return "the guard killed a process because " +
         (kill.evidence.empty()
              ? format("other jobs stalled while this one, the largest, used {}", usage)
              : format("the job was thrashing ({}) while using {}", kill.evidence, usage));
}

}  // namespace

MemoryVerdict judge(const MemoryKill& kill, const MemoryBudget& budget) {
  const std::string happened = what_happened(kill);
  const auto blame_job = [&](Cause cause, const std::string& limit, const std::string& advice) {
    return MemoryVerdict{
        true, cause, format("Out of memory: {}, at {}; {}.", happened, limit, advice), kill.killer};
  };
  if (kill.at == LimitOwner::kInner)
    return blame_job(Cause::kInnerLimit, "a limit that the job had set for a part of itself",
                     "raise that one");
  if (kill.at == LimitOwner::kStep && budget.step_limit) {
    return blame_job(Cause::kStepLimit, "the step's limit of " + describe_bytes(*budget.step_limit),
                     "give srun " + more_next_time(*budget.step_limit, kill.usage));
  }
  const uint64_t limit = budget.job_limit.value_or(0);
  // A limit as high as the cap on all jobs is reached together with it, in either order.
  const bool filled_its_limit = budget.fills_cap && kill.usage >= limit - limit / 20;
  if (!budget.job_limit || (kill.at == LimitOwner::kNode && !filled_its_limit)) {
    return {false, Cause::kNodeMemory,
            format("The node ran out of memory: {}, which was within the job's limit, so the job "
                   "is not at fault and need not ask for more.",
                   happened),
            kill.killer};
  }
  if (budget.set_by_reserve) {
    const std::string of_request =
        budget.requested ? format(" of the {} requested", describe_bytes(*budget.requested)) : "";
    return blame_job(Cause::kNodeReserve,
                     format("a limit of {}, which is all that this node could spare{} after its "
                            "reserve for the system",
                            describe_bytes(limit), of_request),
                     "use less, or a node with more memory");
  }
  return blame_job(Cause::kJobLimit, "the job's limit of " + describe_bytes(limit),
                   "ask for " + more_next_time(budget.requested.value_or(limit), kill.usage));
}

}  // namespace bulkhead::node::inline contain
