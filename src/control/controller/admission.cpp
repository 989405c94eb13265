#include "control/controller/admission.h"

#include <algorithm>

#include "base/result.h"
#include "base/text.h"
#include "base/units.h"
#include "control/controller/batch_host.h"
#include "control/sched/count_limits.h"
#include "control/sched/partition_terms.h"
#include "model/lists.h"

namespace bulkhead::control::inline controller {
namespace {

using Partitions = std::vector<const PartitionStock*>;

// As in Slurm, a list of those allowed makes the list of those denied void.
bool lets_in(const std::vector<std::string>& allowed, const std::vector<std::string>& denied,
             const std::vector<std::string>& names) {
  return allowed.empty() ? !holds_any(denied, names) : holds_any(allowed, names);
}

Decision<> check_privileges(const State& state, const JobSpec& spec, const Applicant& applicant) {
  if (applicant.submits && !applicant.is_operator) {
    if (spec.nice < 0) return denied("only an operator may give a negative --nice");
    if (spec.fixed_priority != 0) return denied("only an operator may set --priority");
    if (spec.site_factor != 0) return denied("only an operator may set SiteFactor");
  }
  if (spec.host_ipc && applicant.submits && !state.config.containment.allow_host_ipc)
    return denied("this site does not allow --host-ipc");
  return {};
}

Decision<> check_user(const State& state, const Partition& partition, const JobSpec& spec,
                      const Applicant& applicant) {
  if (partition.refuses_root && spec.uid == 0)
    return denied(format("partition {} runs no jobs of root", partition.name));
  if (state.is_admin(spec.uid) || (!applicant.is_owner && applicant.is_operator)) return {};
  if (partition.root_only) return denied(format("partition {} is for root only", partition.name));
  if (!partition.submit_hosts.empty() && !holds(partition.submit_hosts, spec.submit_host))
    return denied(format("partition {} takes no jobs from {}", partition.name, spec.submit_host));
  if (lets_in(partition.allowed_groups, {}, applicant.group_names)) return {};
  return refuse(kGroupNotPermitted, "", RefusalKind::kDenied);
}

// Fills in the spec's account and QOS, since those can depend on the partition.
Decision<> check_access(State& state, const Partition& partition, JobSpec& spec,
                        const Applicant& applicant) {
  if (partition.state == PartitionState::kDrain || partition.state == PartitionState::kInactive)
    return refuse("Required partition not available (inactive or drain)");
  BH_TRY(check_user(state, partition, spec, applicant));
  BH_TRY(state.accounts.identify(spec, {spec.user, state.is_admin(spec.uid)}, partition));
  const bool limits_accounts =
      !partition.allowed_accounts.empty() || !partition.denied_accounts.empty();
  if (limits_accounts && !lets_in(partition.allowed_accounts, partition.denied_accounts,
                                  state.accounts.lineage_of(spec.account))) {
    return refuse(kInvalidAccount, format("partition {} is not open to the account '{}'",
                                          partition.name, spec.account));
  }
  if (!lets_in(partition.allowed_qos, partition.denied_qos, {to_lower(spec.qos)})) {
    return refuse(kInvalidQos,
                  format("partition {} is not open to the QOS '{}'", partition.name, spec.qos));
  }
  if (spec.reservation.empty() &&
      (partition.requires_reservation || state.accounts.rules_of(spec.qos).requires_reservation)) {
    return denied("a job in this partition or QOS needs --reservation");
  }
  return {};
}

// Leaves in the spec those of its partitions that the user may use.
Decision<Partitions> choose_partitions(State& state, JobSpec& spec, const Applicant& applicant) {
  const Reservation* reservation =
      state.bookings.find(spec.reservation.substr(0, spec.reservation.find(',')));
  if (spec.partition.empty() && reservation != nullptr) spec.partition = reservation->partition;
  if (spec.partition.empty()) spec.partition = default_partition_of(state.config);
  if (spec.partition.empty()) return refuse(kNoDefaultPartition);
  std::vector<std::string> usable;
  Decision<> access;
  for (const std::string_view name : split(spec.partition, ',')) {
    const PartitionStock* partition = state.inventory.find_partition(name);
    if (partition == nullptr)
      return refuse(kInvalidPartition, format("invalid partition specified: {}", name));
    const std::pair asked(spec.account, spec.qos);
    access = check_access(state, *partition->spec, spec, applicant);
    if (!access) std::tie(spec.account, spec.qos) = asked;
    if (access && !holds(usable, name)) usable.emplace_back(name);
  }
  if (usable.empty()) return tl::unexpected(access.error());
  spec.partition = join(usable, ",");
  return state.inventory.find_partitions(spec.partition);
}

Decision<> check_reservation(const State& state, const JobSpec& spec, const Applicant& applicant) {
  if (spec.reservation.empty()) return {};
  const std::vector<std::string_view> names = split(spec.reservation, ',');
  if (names.empty() || names.size() > kMostChoices)
    return refuse(kInvalidReservation, format("a job may name {} reservations", kMostChoices));
  const bool may_use_any =
      state.is_admin(spec.uid) || (!applicant.is_owner && applicant.is_operator);
  for (const std::string_view name : names) {
    const Reservation* reservation = state.bookings.find(std::string(name));
    if (reservation == nullptr)
      return refuse(kInvalidReservation, format("there is no reservation '{}'", name));
    if (!may_use_any && !is_open_to(*reservation, spec.user,
                                    state.accounts.lineage_of(spec.account), applicant.group_names))
      return refuse(kReservationDenied, "", RefusalKind::kDenied);
  }
  return {};
}

// To the first partition that allows the request, which it returns. The scheduler adjusts it anew
// for each that it tries.
Decision<const PartitionStock*> adjust_to_first(const State& state, const Partitions& partitions,
                                                JobSpec& spec, const Applicant& applicant) {
  Decision<JobSpec> adjusted;
  for (const PartitionStock* partition : partitions) {
    adjusted = adjusted_to(state.site, *partition->spec, spec);
    if (!adjusted) continue;
    spec = std::move(*adjusted);
    // As in Slurm, a DefaultTime is fixed at submission, and a MaxTime is not.
    if (applicant.submits && partition->spec->default_minutes) spec.takes_partition_time = false;
    return partition;
  }
  return tl::unexpected(adjusted.error());
}

Decision<> check_deadline(const State& state, const JobSpec& spec, bool asks_least_time) {
  const UnixTime from = std::max(state.now, spec.begin_time);
  const UnixTime minutes = needed_minutes(spec) != kNoTimeLimit ? needed_minutes(spec) : 0;
  if (spec.deadline == 0 || from + minutes * 60 <= spec.deadline) return {};
  return refuse(asks_least_time ? kInvalidLeastTime : kInvalidTimeLimit,
                "the job cannot end by its --deadline");
}

// The reservation that has begun and has the only nodes that the job may use, or null.
const Reservation* confining_reservation(const State& state, const JobSpec& spec) {
  const Reservation* it = state.bookings.find(spec.reservation);
  const bool confines = it != nullptr && !it->nodes.empty() && !it->flexible &&
                        !it->allows_any_node && is_active(*it, state.now);
  return confines ? it : nullptr;
}

// What a job's partitions, taken together, say to it.
struct Verdicts {
  bool is_within_limits = false;  // of any one
  Decision<> last_objection;
  bool fits = false;
  bool fits_reservation = false;
  bool has_time = false;                // in one that it fits
  std::optional<uint32_t> short_limit;  // the longest MaxTime that is too short for it
};

Decision<Verdicts> judge_in_each(const State& state, const Partitions& partitions,
                                 const JobSpec& spec, uint32_t tasks) {
  const Reservation* reservation = confining_reservation(state, spec);
  const bool has_any_time = state.accounts.rules_of(spec.qos).overrides_time_limit;
  Verdicts all;
  for (const PartitionStock* partition : partitions) {
    const Decision<JobSpec> there = adjusted_to(state.site, *partition->spec, spec);
    if (!there && state.config.enforces_limits_of_every_partition)
      return tl::unexpected(there.error());
    if (!there) continue;
    if (!all.is_within_limits) {
      all.last_objection = state.accounts.check_submission(*there, *partition->spec, tasks);
      all.is_within_limits = all.last_objection.has_value();
    }
    if (!fits_ever(state.inventory, *partition, *there)) continue;
    all.fits = true;
    all.fits_reservation |= reservation == nullptr ||
                            fits_ever_on(state.inventory, *partition, *there, reservation->nodes);
    const uint32_t most = partition->spec->max_minutes;
    if (has_any_time || needed_minutes(*there) <= most) {
      all.has_time = true;
    } else {
      all.short_limit = std::max(most, all.short_limit.value_or(0));
    }
  }
  return all;
}

Decision<std::string> admit_in_one_qos(State& state, JobSpec& spec, const Applicant& applicant,
                                       uint32_t tasks) {
  BH_TRY(check_lengths(spec));
  BH_TRY(check_counts(spec.resources));
  if (applicant.is_companion && !spec.resources.licenses.empty())
    return refuse(kInvalidLicenses, "only the first component of a job may ask for licenses");
  BH_LET(const Partitions partitions, choose_partitions(state, spec, applicant));
  BH_TRY(check_privileges(state, spec, applicant));
  BH_TRY(check_reservation(state, spec, applicant));
  BH_TRY(check_names(state, spec.resources));
  BH_TRY(check_batch_features(spec));
  const bool asks_least_time = spec.least_minutes != 0;
  BH_LET(const PartitionStock* first, adjust_to_first(state, partitions, spec, applicant));
  BH_TRY(check_deadline(state, spec, asks_least_time));
  BH_LET(const Verdicts verdicts, judge_in_each(state, partitions, spec, tasks));
  BH_TRY(verdicts.last_objection);
  if (!verdicts.fits) return explain_misfit(state, *first, spec);
  if (!verdicts.fits_reservation) {
    return refuse(
        kNoSuchNodes,
        format("the nodes of reservation {} cannot give what the job asks for", spec.reservation));
  }
  if (!spec.requeue) spec.requeue = state.config.requeue_by_default;
  if (!spec.kill_on_invalid_dependency)
    spec.kill_on_invalid_dependency = state.config.kill_invalid_dependents;

  if (!verdicts.short_limit ||
      (verdicts.has_time && !state.config.enforces_limits_of_every_partition))
    return "";
  std::string too_long =
      format("the time limit is longer than the {} that partition {} allows",
             format_long_duration(int64_t{*verdicts.short_limit} * 60), spec.partition);
  if (!state.config.enforces_partition_limits) return too_long + ", so the job cannot start";
  return refuse(kInvalidTimeLimit, too_long);
}

}  // namespace

// Of a list of QOS, the job keeps those that admit it to the same partitions as the highest.
Decision<std::string> admit(State& state, JobSpec& spec, const Applicant& applicant,
                            uint32_t tasks) {
  spec.resources.before_adjustment.reset();
  if (applicant.submits) {
    spec.qos_choices.clear();
    spec.takes_partition_time = !spec.time_limit_minutes;
  }
  if (!holds(spec.qos, ',')) return admit_in_one_qos(state, spec, applicant, tasks);
  BH_TRY(check_lengths(spec));
  const std::vector<std::string_view> names = split(spec.qos, ',');
  if (names.size() > kMostChoices)
    return refuse(kInvalidQos, format("a job may name {} QOS", kMostChoices));
  std::vector<JobSpec> admitted;
  Decision<std::string> advice = refuse(kInvalidQos);
  for (const std::string_view name : names) {
    JobSpec each = spec;
    each.qos = name;
    Decision<std::string> decision = admit_in_one_qos(state, each, applicant, tasks);
    if (!decision && decision.error().message.code == kInvalidQos) return decision;
    if (admitted.empty()) advice = decision;
    if (decision) admitted.push_back(std::move(each));
  }
  if (admitted.empty()) return advice;
  std::ranges::stable_sort(admitted, std::greater(), [&](const JobSpec& each) {
    return state.accounts.rules_of(each.qos).priority;
  });
  std::vector<std::string> choices;
  for (const JobSpec& each : admitted) {
    if (each.partition == admitted.front().partition && !holds(choices, each.qos))
      choices.push_back(each.qos);
  }
  spec = std::move(admitted.front());
  spec.qos_choices = choices.size() > 1 ? join(choices, ",") : "";
  return advice;
}

}  // namespace bulkhead::control::inline controller
