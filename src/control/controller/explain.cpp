// bulkhead why, for a live job: the scheduler's own reason, in sentences.
#include <algorithm>

#include "base/clock.h"
#include "base/format.h"
#include "base/hostlist.h"
#include "base/units.h"
#include "control/controller/handlers.h"
#include "control/controller/het_jobs.h"
#include "control/controller/job_table.h"
#include "control/controller/rights.h"
#include "control/sched/start_terms.h"
#include "model/gpu_request.h"
#include "model/lists.h"

namespace bulkhead::control::inline controller {
namespace {

std::string describe_need(const Resources& request) {
  const Tres tres = requested_tres(request);
  const auto counted = [](uint64_t count, std::string_view noun) {
    return format("{} {}{}", count, noun, count == 1 ? "" : "s");
  };
  std::string text = counted(tres.at("cpu"), "CPU");
  if (request.exclusive) text = counted(tres.at("node"), "whole node");
  if (!request.exclusive && tres.at("node") > 1) text += " on " + counted(tres.at("node"), "node");
  if (tres.at("mem") > 0) text += ", " + format_megabytes(tres.at("mem")) + " of memory";
  if (!request.gres.empty())
    text += ", " + to_string(GpuNeed(request).varies() ? least_gres(request) : request.gres);
  return text;
}

std::string describe_started(const State& state, const Job& job) {
  const Run& run = *job.run;
  if (run.awaits_prolog)
    return format("has {}, and waits for PrologSlurmctld.", run.allocation.node_list);
  if (run.awaits_epilog) return "has ended, and waits for EpilogSlurmctld.";
  if (job.outcome && is_imposed(*job.outcome)) {
    std::vector<std::string> awaited;
    for (const NodeShare& share : run.allocation.shares) {
      if (!share.released) awaited.push_back(share.node);
    }
    return format("has been told to end as {}, and may still run: {} has yet to confirm.",
                  state_name(job.outcome->state), fold_hostlist(awaited));
  }
  if (job.outcome) {
    return format("has ended as {}, and {} is still clearing up after it.",
                  state_name(job.outcome->state), run.allocation.node_list);
  }
  if (job.state == JobState::kSuspended) {
    if (run.suspended_for == 0)
      return "was suspended by an operator, and goes on after 'scontrol resume'.";
    if (run.suspended_for == job.id)
      return "has been resumed, and goes on as soon as its CPUs are free again.";
    return format("is suspended in favour of job {}, and goes on when its CPUs are free again.",
                  run.suspended_for);
  }
  std::string text = format("has been running on {} for {}.", run.allocation.node_list,
                            format_short_duration(elapsed_seconds(job, state.now)));
  if (run.preempt_time != 0) {
    return text + format(" It has been preempted, and its grace time ends at {}.",
                         sentence_time(state.inventory.holdings().at(job.id).leaves_at));
  }
  const UnixTime deadline = deadline_of(job);
  return deadline == 0 ? text
                       : text + format(" Its time limit ends it at {}.", sentence_time(deadline));
}

std::string describe_obstacle(const Job& job, WaitReason reason) {
  const std::string release = format("'scontrol release {}'", display_id(job));
  switch (job.hold) {
    case Hold::kByUser:
      return format("is held. {} lets it go.", release);
    case Hold::kByAdmin:
      return format("is held by an operator, who can let it go with {}.", release);
    case Hold::kAfterFailedLaunch:
      return format(
          "is held because a node's Prolog failed, or no node could start it. {} lets it go.",
          release);
    case Hold::kReservationGone:
      return format("is held because its reservation is gone. {} lets it run outside it.", release);
    case Hold::kSpecialExit:
      return format("was requeued and held as SPECIAL_EXIT. {} lets it go.", release);
    case Hold::kRequeuedTooOften:
      return format(
          "is held because it was requeued more often than MaxBatchRequeue allows. {} lets it go.",
          release);
    case Hold::kNone:
      break;
  }
  if (reason == WaitKind::kDependency)
    return format("waits for its dependency {}.", job.dependencies->to_string());
  if (reason == WaitKind::kFailedDependency) {
    return format(
        "will never start: its dependency {} cannot be met. Cancel it, or clear that with "
        "'scontrol update JobId={} Dependency='.",
        job.dependencies->to_string(), display_id(job));
  }
  if (reason == WaitKind::kBeginTime)
    return format("may not start before {}.", sentence_time(job.spec->begin_time));
  return format("waits because its array may run only {} task(s) at once.", job.array->throttle);
}

std::string describe_missing_nodes(const State& state, const JobSpec& spec) {
  std::vector<std::string> names;
  for (const PartitionStock* partition : state.inventory.find_partitions(spec.partition)) {
    const Demand demand(state.inventory, *partition, spec);
    for (const NodeIndex node : partition->nodes) {
      const NodeStock& stock = state.inventory.nodes()[node];
      if (stock.available && !demand.is_served_by(stock))
        return format("needs nodes whose agents have been upgraded, which {}'s has not.",
                      stock.spec->name);
      if (!stock.available || stock.withheld.memory_mb > 0 || !stock.withheld.cpus.empty())
        names.push_back(stock.spec->name);
    }
  }
  sort_hosts(names);
  drop_repeats(names);
  return format(
      "needs nodes that are drained, not responding or short of what they should have: {:.200}. "
      "'sinfo -R' says why.",
      fold_hostlist(names));
}

std::string describe_licenses(const State& state, const JobSpec& spec) {
  const Inventory& inventory = state.inventory;
  const Amounts wanted = inventory.licenses_in(spec.resources.licenses);
  for (size_t i = 0; i < wanted.counted.size(); ++i) {
    if (wanted.counted[i] <= inventory.free_licenses().counted[i]) continue;
    return format("needs {} of the license {}, and {} of {} are free.", wanted.counted[i],
                  inventory.license_names()[i], inventory.free_licenses().counted[i],
                  inventory.all_licenses().counted[i]);
  }
  return "needs licenses that are reserved, or promised to a job ahead of it.";
}

std::string describe_reservations(const State& state, const JobSpec& spec) {
  if (const Reservation* own =
          state.bookings.find(spec.reservation.substr(0, spec.reservation.find(',')))) {
    if (own->start_time <= state.now)
      return format("needs more than its reservation {} has.", own->name);
    return format("waits for its reservation {}, which begins at {}.", own->name,
                  sentence_time(own->start_time));
  }
  UnixTime first = kEndOfTime;
  for (const auto& [name, reservation] : state.bookings.all())
    first = std::min(first, reservation.start_time);
  if (first <= state.now) return "needs nodes that are reserved for others.";
  return format(
      "could run into a reservation: the next begins at {}. A shorter --time may let it start.",
      sentence_time(first));
}

std::string describe_limit(const State& state, const Job& job, WaitReason reason) {
  Group group{job.spec};
  find_prospects(state.site, group);
  for (const Prospect& prospect : group.prospects) {
    const Partition& partition = *prospect.demand.partition->spec;
    const Tres tres =
        with_billing(requested_tres(prospect.demand.request()), partition, state.config);
    const std::string text =
        state.accounts.explain_objection(*prospect.demand.spec, partition, tres);
    if (!text.empty()) return format("waits for a limit ({}). {}", reason.word(), text);
  }
  if (is_het(job))
    return format("waits for a limit ({}), which its components exceed together.", reason.word());
  return format("waits for a limit ({}), which the whole nodes or cores that it would get exceed.",
                reason.word());
}

std::string describe_jobs_ahead(const State& state, const Job& job, const Expectation* expected) {
  const std::string ahead =
      expected != nullptr ? std::to_string(std::max(1U, expected->jobs_ahead)) : "hundreds of";
  const auto first = state.jobs.find(state.scheduler.first_ahead_of(leader_of(job)));
  const bool names_first =
      first != state.jobs.end() && first->first != job.id && !state.config.private_data.jobs;
  return format("waits behind {} job(s) of higher priority in the partition {}{}.", ahead,
                job.spec->partition,
                names_first ? format(", led by job {} of {}", display_id(first->second),
                                     first->second.spec->user)
                            : "");
}

std::string describe_queued(const State& state, const Job& job, WaitReason reason,
                            const Expectation* expected) {
  const JobSpec& spec = *job.spec;
  switch (reason.kind) {
    case WaitKind::kNone:
      return "has not been looked at by the scheduler yet.";
    case WaitKind::kPriority:
      return describe_jobs_ahead(state, job, expected);
    case WaitKind::kResources:
      return format(
          "is next in the partition {}, and waits for running jobs to free {}.", spec.partition,
          is_het(job) ? "nodes for all of its components" : describe_need(spec.resources));
    case WaitKind::kLicenses:
      return describe_licenses(state, spec);
    case WaitKind::kReservation:
    case WaitKind::kMaintenance:
    case WaitKind::kNodesReserved:
      return describe_reservations(state, spec);
    case WaitKind::kNodesUnavailable:
      return describe_missing_nodes(state, spec);
    case WaitKind::kPartitionDown:
    case WaitKind::kPartitionInactive:
      return format("waits for the partition {}, which is not up.", spec.partition);
    case WaitKind::kPartitionTimeLimit:
      return format(
          "will not start: its time limit is longer than the partition {} allows. Lower it with "
          "'scontrol update JobId={} TimeLimit=...'.",
          spec.partition, display_id(job));
    case WaitKind::kPartitionConfig:
      return format("will not start: the partition {} no longer has what it asks for.",
                    spec.partition);
    default:
      return describe_limit(state, job, reason);
  }
}

std::string describe_start(const State& state, WaitReason reason, const Expectation* expected) {
  if (expected == nullptr) return "";
  if (expected->estimate) {
    return format(" It should start by {} on {:.200}.",
                  sentence_time(std::max(state.now, expected->estimate->start_time)),
                  expected->estimate->node_list);
  }
  const bool waits_for_jobs = reason == WaitKind::kResources || reason == WaitKind::kPriority ||
                              reason == WaitKind::kLicenses;
  if (!waits_for_jobs) return "";
  return " No start can be foreseen, because jobs ahead of it have no time limit.";
}

}  // namespace

Decision<> handle(State& state, Asked& asked, ExplainJob& request) {
  std::vector<JobId> ids = state.select(request.job);
  if (ids.empty()) return tl::unexpected(state.absence_of(request.job.id));
  // Of an array, the tasks that wait are what there is to explain.
  std::stable_partition(ids.begin(), ids.end(), [&](JobId id) { return !state.jobs.at(id).run; });
  const Job& named = state.jobs.at(ids.front());
  // Of a heterogeneous job that waits, the component that holds it up, or else the leader.
  std::vector<Job*> all =
      named.run ? std::vector{state.find_job(named.id)} : components_of(state, named);
  std::stable_partition(all.begin(), all.end(), [&](Job* it) { return !is_eligible(state, *it); });
  const Job job = state.specs.whole(*all.front());
  const auto visibility = JobRights(state, asked).visibility();
  if (visibility && !is_visible(*visibility, *job.spec))
    return refuse(kInvalidJobId, "", RefusalKind::kUnknownJob);
  const WaitReason reason = wait_reason(state, job);
  std::string text;
  if (job.run) {
    text = describe_started(state, job);
  } else if (!is_eligible(state, job)) {
    text = describe_obstacle(job, reason);
  } else {
    const Forecast* forecast = state.forecast_for(asked);
    if (forecast == nullptr) return {};
    const Expectation* expected = forecast->find(job.id);
    text = describe_queued(state, job, reason, expected) + describe_start(state, reason, expected);
  }
  return state.answer(asked, Explanation{format("Job {} {}", display_id(job), text)});
}

}  // namespace bulkhead::control::inline controller
