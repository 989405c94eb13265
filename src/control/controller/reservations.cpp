#include "control/controller/reservations.h"

#include <algorithm>

#include "base/result.h"
#include "base/text.h"
#include "control/controller/handlers.h"
#include "control/controller/job_table.h"
#include "control/controller/lifecycle.h"
#include "control/controller/reservation_nodes.h"
#include "control/controller/reservation_times.h"
#include "control/controller/rights.h"
#include "model/lists.h"
#include "model/paging.h"

namespace bulkhead::control::inline controller {
namespace {

constexpr size_t kMostReservations = 10'000;
constexpr size_t kLongestName = 255;
// They are listed in one reply, with the nodes.
constexpr size_t kMostReservedBytes = size_t{32} << 20;

// It runs in the reservation, or waits and names it.
bool is_job_of(const Job& job, const std::string& reservation) {
  const std::string& names = reservation_of(job);
  return !job.outcome && !names.empty() &&
         (names == reservation || holds(split(names, ','), reservation));
}

bool is_in_use(const State& state, const std::string& reservation) {
  return std::ranges::any_of(
      state.jobs, [&](const auto& entry) { return is_job_of(entry.second, reservation); });
}

void store(State& state, const Reservation& reservation) {
  state.batch.changes.reservations.push_back({reservation});
  state.bookings.put(reservation);
  state.scheduler.request_pass();
}

// Its waiting jobs are held, as in Slurm, unless they can do without it.
void remove(State& state, const Reservation& gone) {
  const Reservation reservation = gone;
  const bool holds_jobs = !reservation.flexible && !reservation.frees_jobs;
  for (auto& [id, job] : state.jobs) {
    if (job.run || !is_job_of(job, reservation.name)) continue;
    edit_job(state, job, [&](Job& edited) {
      std::vector<std::string> rest;
      for (const std::string_view name : split(edited.spec->reservation, ',')) {
        if (name != reservation.name) rest.emplace_back(name);
      }
      own_spec(edited).reservation = join(rest, ",");
      if (holds_jobs && rest.empty() && edited.hold == Hold::kNone)
        edited.hold = Hold::kReservationGone;
    });
  }
  state.reservation_care.last_used.erase(reservation.name);
  state.batch.changes.reservations.push_back({reservation, true});
  state.bookings.remove(reservation.name);
  state.scheduler.request_pass();
}

std::vector<JobId> jobs_ending_with(const State& state, const Reservation& reservation) {
  std::vector<JobId> ids;
  if (reservation.flexible) return ids;
  for (const auto& [id, holding] : state.inventory.holdings()) {
    if (is_job_of(*holding.job, reservation.name)) ids.push_back(id);
  }
  return ids;
}

// Its present or next time is over.
void end_occurrence(State& state, Reservation reservation) {
  for (const JobId id : jobs_ending_with(state, reservation)) {
    end_job(state, state.jobs.at(id),
            {.state = JobState::kTimeout,
             .cause = Cause::kTimeLimit,
             .explanation = format("The reservation {} ended.", reservation.name)});
  }
  if (reservation.recurrence == Recurrence::kOnce) return remove(state, reservation);
  move_past(reservation, std::max(state.now, reservation.end_time));
  store(state, reservation);
}

// PURGE_COMP
void end_idle_reservations(State& state) {
  ReservationCare& care = state.reservation_care;
  care.next_purge = kEndOfTime;
  std::vector<Reservation> idle;
  for (const auto& [name, reservation] : state.bookings.all()) {
    if (reservation.purge_minutes == 0) continue;
    UnixTime& used = care.last_used.try_emplace(name, state.now).first->second;
    const auto due = [&, &it = reservation] {
      const UnixTime start = it.floats && it.lead_seconds == 0 ? 0 : it.start_time;
      return std::max(used, start) + UnixTime{it.purge_minutes} * 60;
    };
    if (due() <= state.now && is_in_use(state, name)) used = state.now;
    if (due() <= state.now) idle.push_back(reservation);
    if (due() > state.now) care.next_purge = std::min(care.next_purge, due());
  }
  for (Reservation& reservation : idle) end_occurrence(state, std::move(reservation));
}

Decision<> check_flags(const Reservation& reservation) {
  if (!reservation.replaces_busy && !reservation.replaces_down) return {};
  if (reservation.is_static || reservation.maintenance) {
    return refuse(kOperationUnsupported,
                  "REPLACE and REPLACE_DOWN do not go with STATIC_ALLOC or MAINT");
  }
  if (reservation.node_count == 0 || reservation.core_count != 0 || reservation.cores_per_node != 0)
    return refuse(kInvalidNodeName,
                  "REPLACE and REPLACE_DOWN are for whole nodes given by NodeCnt");
  return {};
}

// The controller picks cores, and only once.
Decision<> check_change(const Reservation* before, Reservation& reservation) {
  reservation.cores.clear();
  if (before == nullptr) return {};
  if (before->floats != reservation.floats)
    return refuse(kInvalidTime, "TIME_FLOAT cannot be added or taken away");
  if (before->cores.empty()) return {};
  // The command of an earlier release sends no count of cores back.
  if (reservation.nodes != before->nodes || reservation.node_count != before->node_count ||
      reservation.cores_per_node != 0 ||
      (reservation.core_count != 0 && reservation.core_count != before->core_count))
    return refuse("Core-based reservation can not be updated", "its nodes and cores are fixed");
  reservation.core_count = before->core_count;
  reservation.cores = before->cores;
  return {};
}

bool skips(const ChangeReservation& request) {
  return request.skips && request.edit == Edit::kReplace;
}

// Its users may be allowed to give up all of it, or its next time.
bool may_change(State& state, const Asked& asked, const ChangeReservation& request,
                const Reservation* reservation) {
  if (is_operator(state, asked)) return true;
  if (reservation == nullptr || (request.edit != Edit::kDelete && !skips(request))) return false;
  if (!reservation->users_may_delete && !state.config.users_delete_reservations) return false;
  JobSpec spec{.user = asked.facts.user_name};
  (void)state.accounts.identify(spec, person_of(state, asked), Partition());
  return is_open_to(*reservation, spec.user, state.accounts.lineage_of(spec.account),
                    asked.facts.group_names);
}

Decision<> skip(State& state, const Reservation& reservation) {
  if (reservation.recurrence == Recurrence::kOnce)
    return refuse("Reservation given is not skipable, try deleting instead");
  if (!jobs_ending_with(state, reservation).empty())
    return refuse("Requested reservation is in use");
  end_occurrence(state, reservation);
  return {};
}

Decision<> check_licenses(const State& state, const Reservation& reservation) {
  const Inventory& inventory = state.inventory;
  Amounts left = inventory.all_licenses();
  for (const auto& [name, other] : state.bookings.all()) {
    if (name != reservation.name && !other.licenses.empty() && ever_overlap(other, reservation)) {
      left.add(inventory.licenses_in(other.licenses), -1);
    }
  }
  const auto is_known = [&](const Counted& license) {
    return holds(inventory.license_names(), license.name) && license.count <= INT32_MAX;
  };
  if (std::ranges::all_of(reservation.licenses, is_known) &&
      left.covers(inventory.licenses_in(reservation.licenses))) {
    return {};
  }
  return refuse(kInvalidLicenses, "the cluster has too few of them to spare at that time");
}

Decision<> check_size(const State& state, const Reservation& reservation) {
  const Reservation* before = state.bookings.find(reservation.name);
  size_t bytes = weight_of(reservation);
  if (before != nullptr && bytes <= weight_of(*before)) return {};
  for (const auto& [name, other] : state.bookings.all())
    bytes += &other != before ? weight_of(other) : 0;
  if (bytes <= kMostReservedBytes) return {};
  return refuse(kInvalidReservation,
                format("the lists and texts of all reservations may take {} MB together",
                       kMostReservedBytes >> 20));
}

Decision<> settle(const State& state, Reservation& reservation) {
  const Reservation* before = state.bookings.find(reservation.name);
  BH_TRY(check_change(before, reservation));
  BH_TRY(check_flags(reservation));
  if (before == nullptr) BH_TRY(check_first_start(reservation, state.now));
  BH_TRY(settle_times(reservation, state.now));
  if (reservation.users.empty() && reservation.accounts.empty() && reservation.groups.empty())
    return refuse(kInvalidReservation, "give Users, Accounts or Groups");
  BH_TRY(check_licenses(state, reservation));
  BH_TRY(settle_nodes(state, reservation));
  if (reservation.nodes.empty() && reservation.licenses.empty())
    return refuse(kInvalidReservation, "give Nodes, NodeCnt, CoreCnt or Licenses");
  return check_size(state, reservation);
}

std::string name_for(const State& state, const Reservation& reservation) {
  std::string stem = "resv";
  for (const auto* list : {&reservation.groups, &reservation.users, &reservation.accounts}) {
    if (!list->empty()) stem = list->front().substr(list->front().starts_with('-') ? 1 : 0);
  }
  for (size_t number = 1;; ++number) {
    std::string name = format("{}_{}", stem, number);
    if (state.bookings.find(name) == nullptr) return name;
  }
}

}  // namespace

Decision<> handle(State& state, Asked& asked, ChangeReservation& request) {
  Reservation& reservation = request.reservation;
  const Reservation* existing = state.bookings.find(reservation.name);
  if (!may_change(state, asked, request, existing))
    return refuse("Invalid user id", "that takes an operator", RefusalKind::kDenied);
  if (request.edit == Edit::kCreate) {
    if (existing != nullptr) return refuse("Duplicate reservation name");
    if (reservation.name.empty()) reservation.name = name_for(state, reservation);
    if (holds(reservation.name, ','))
      return refuse(kInvalidReservation, "a comma parts the names of reservations");
    if (reservation.name.size() > kLongestName ||
        state.bookings.all().size() >= kMostReservations) {
      return refuse(kInvalidReservation,
                    format("there may be {} reservations, with names of {} bytes",
                           kMostReservations, kLongestName));
    }
  } else if (existing == nullptr) {
    return refuse(kInvalidReservation, format("there is no reservation '{}'", reservation.name));
  }
  if (request.edit == Edit::kDelete) {
    if (is_in_use(state, reservation.name)) return refuse("Requested reservation is in use");
    remove(state, *existing);
  } else if (skips(request)) {
    BH_TRY(skip(state, *existing));
  } else {
    BH_TRY(settle(state, reservation));
    store(state, reservation);
  }
  return state.answer(asked, ReservationChanged{reservation.name});
}

void expire_reservations(State& state) {
  std::vector<Reservation> over;
  for (const auto& [name, reservation] : state.bookings.all()) {
    if (reservation.end_time <= state.now) over.push_back(reservation);
  }
  for (Reservation& reservation : over) end_occurrence(state, std::move(reservation));
}

void look_after_reservations(State& state) {
  ReservationCare& care = state.reservation_care;
  const Inventory& inventory = state.inventory;
  const bool has_new_layout =
      std::exchange(care.layout_seen, inventory.layout_version()) != inventory.layout_version();
  if (has_new_layout || state.now >= care.next_purge) end_idle_reservations(state);
  const uint64_t activity = inventory.gains() + state.counts.jobs_started;
  if (std::exchange(care.activity_seen, activity) == activity && !has_new_layout) return;
  std::vector<std::string> names = std::exchange(care.awaiting_nodes, {});
  if (has_new_layout) {
    names.clear();
    for (const auto& [name, reservation] : state.bookings.all()) names.push_back(name);
  }
  for (std::string& name : names) {
    const Reservation* reservation = state.bookings.find(name);
    if (reservation == nullptr) continue;
    if (const auto renewed = with_renewed_nodes(state, *reservation)) store(state, *renewed);
    if (awaits_replacement(state, *reservation)) care.awaiting_nodes.push_back(std::move(name));
  }
}

void note_use_of_reservations(State& state, const Job& job) {
  if (state.reservation_care.last_used.empty()) return;
  for (const std::string_view name : split(reservation_of(job), ',')) {
    if (UnixTime* used = find_in(state.reservation_care.last_used, name)) *used = state.now;
  }
}

}  // namespace bulkhead::control::inline controller
