#include "control/controller/reservations.h"

#include <algorithm>

#include "base/clock.h"
#include "base/hostlist.h"
#include "base/result.h"
#include "control/controller/handlers.h"
#include "control/controller/job_table.h"
#include "control/controller/lifecycle.h"
#include "control/controller/rights.h"
#include "model/lists.h"
#include "model/paging.h"

namespace bulkhead::control::inline controller {
namespace {

constexpr size_t kMostReservations = 10'000;
constexpr size_t kLongestName = 255;
// They are listed in one reply, with the nodes.
constexpr size_t kMostReservedBytes = size_t{32} << 20;
constexpr UnixTime kDay = 86400;

UnixTime period_of(Recurrence recurrence) {
  if (recurrence == Recurrence::kHourly) return 3600;
  return recurrence == Recurrence::kWeekly ? 7 * kDay : kDay;
}

void move_to_next_time(Reservation& reservation) {
  const int64_t length = reservation.end_time - reservation.start_time;
  const Recurrence recurrence = reservation.recurrence;
  const auto is_skipped = [&] {
    const bool is_weekend = is_local_weekend(reservation.start_time);
    return recurrence == (is_weekend ? Recurrence::kWeekday : Recurrence::kWeekend);
  };
  do {
    reservation.start_time =
        recurrence == Recurrence::kHourly
            ? reservation.start_time + period_of(recurrence)
            : add_local_days(reservation.start_time, period_of(recurrence) / kDay);
  } while (is_skipped());
  reservation.end_time = reservation.start_time + length;
}

void store(State& state, const Reservation& reservation) {
  state.batch.changes.reservations.push_back({reservation});
  state.bookings.put(reservation);
  state.scheduler.request_pass();
}

// Its waiting jobs are held, as in Slurm, unless they never depended on it.
void remove(State& state, const Reservation& gone) {
  const Reservation reservation = gone;
  for (auto& [id, job] : state.jobs) {
    if (job.run || job.spec->reservation != reservation.name) continue;
    edit_job(state, job, [&](Job& edited) {
      own_spec(edited).reservation.clear();
      if (!reservation.flexible && edited.hold == Hold::kNone) edited.hold = Hold::kReservationGone;
    });
  }
  state.batch.changes.reservations.push_back({reservation, true});
  state.bookings.remove(reservation.name);
  state.scheduler.request_pass();
}

std::vector<JobId> jobs_ending_with(const State& state, const Reservation& reservation) {
  std::vector<JobId> ids;
  if (reservation.flexible) return ids;
  for (const auto& [id, holding] : state.inventory.holdings()) {
    if (holding.job->spec->reservation == reservation.name && !holding.job->outcome)
      ids.push_back(id);
  }
  return ids;
}

bool is_booked(const State& state, NodeIndex node, const Reservation& wanted) {
  if (wanted.overlaps || wanted.maintenance) return false;
  return std::ranges::any_of(state.bookings.on(node), [&](const Reservation* other) {
    return other->name != wanted.name && !other->overlaps && !other->maintenance &&
           span_of(*other).overlaps(span_of(wanted));
  });
}

bool is_busy(const State& state, NodeIndex node, const Reservation& wanted) {
  return std::ranges::any_of(state.inventory.nodes()[node].tenants, [&](const Tenant& tenant) {
    const Job& job = *tenant.holding->job;
    const UnixTime deadline = deadline_of(job);
    return !job.outcome && job.spec->reservation != wanted.name &&
           (deadline == 0 || deadline > wanted.start_time);
  });
}

Decision<std::vector<NodeIndex>> pool_of(const State& state, const Reservation& reservation) {
  if (!reservation.partition.empty()) {
    const PartitionStock* partition = state.inventory.find_partition(reservation.partition);
    if (partition == nullptr) return refuse(kInvalidPartition);
    return partition->nodes;
  }
  std::vector<NodeIndex> all(state.nodes.size());
  for (NodeIndex node = 0; node < all.size(); ++node) all[node] = node;
  return all;
}

Decision<> pick_nodes(const State& state, Reservation& reservation) {
  if (reservation.partition.empty()) reservation.partition = default_partition_of(state.config);
  BH_LET(std::vector<NodeIndex> pool, pool_of(state, reservation));
  std::erase_if(pool, [&](NodeIndex node) {
    return !state.inventory.nodes()[node].available || is_booked(state, node, reservation) ||
           !satisfies(reservation.features, state.config.nodes[node].features);
  });
  const auto busy = std::stable_partition(
      pool.begin(), pool.end(), [&](NodeIndex node) { return !is_busy(state, node, reservation); });
  if (!reservation.ignores_jobs) pool.erase(busy, pool.end());
  if (pool.size() < reservation.node_count) {
    return refuse(kNodesBusy,
                  format("only {} suitable node(s) are free at that time", pool.size()));
  }
  pool.resize(reservation.node_count);
  for (const NodeIndex node : pool) reservation.nodes.push_back(state.config.nodes[node].name);
  return {};
}

Decision<> settle_nodes(const State& state, Reservation& reservation) {
  BH_LET(const std::vector<NodeIndex> pool, pool_of(state, reservation));
  if (reservation.nodes == std::vector<std::string>{"ALL"}) {
    reservation.nodes.clear();
    for (const NodeIndex node : pool) reservation.nodes.push_back(state.config.nodes[node].name);
  } else if (reservation.nodes.empty() && reservation.node_count != 0) {
    BH_TRY(pick_nodes(state, reservation));
  }
  sort_hosts(reservation.nodes);
  drop_repeats(reservation.nodes);
  if (reservation.node_count != 0) reservation.node_count = reservation.nodes.size();
  const Reservation* before = state.bookings.find(reservation.name);
  for (const std::string& name : reservation.nodes) {
    const auto node = state.inventory.find_node(name);
    if (!node) return refuse(kInvalidNodeName, format("there is no node '{}'", name));
    if (is_booked(state, *node, reservation)) {
      return refuse("Requested reservation overlaps with another reservation",
                    format("{} is reserved then", name));
    }
    const bool had_it = before != nullptr && before->start_time <= reservation.start_time &&
                        holds(state.bookings.on(*node), before);
    if (!had_it && !reservation.ignores_jobs && is_busy(state, *node, reservation)) {
      return refuse(
          kNodesBusy,
          format("a job may still run on {} then; Flags=IGNORE_JOBS reserves it anyway", name));
    }
  }
  return {};
}

Decision<> check_licenses(const State& state, const Reservation& reservation) {
  const Inventory& inventory = state.inventory;
  Amounts left = inventory.all_licenses();
  for (const auto& [name, other] : state.bookings.all()) {
    if (name != reservation.name && span_of(other).overlaps(span_of(reservation))) {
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
  if (reservation.start_time == 0) reservation.start_time = state.now;
  if (reservation.end_time <= std::max(reservation.start_time, state.now) ||
      reservation.end_time >= kEndOfTime || reservation.start_time < 0) {
    return refuse(kInvalidTime, "a reservation must end after its start, and in the future");
  }
  if (reservation.recurrence != Recurrence::kOnce &&
      reservation.end_time - reservation.start_time > period_of(reservation.recurrence)) {
    return refuse(kInvalidTime, "a recurring reservation must end before it comes again");
  }
  if (reservation.users.empty() && reservation.accounts.empty() && reservation.groups.empty())
    return refuse(kInvalidReservation, "give Users, Accounts or Groups");
  BH_TRY(check_licenses(state, reservation));
  BH_TRY(settle_nodes(state, reservation));
  if (reservation.nodes.empty() && reservation.licenses.empty())
    return refuse(kInvalidReservation, "give Nodes, NodeCnt or Licenses");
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
  if (!is_operator(state, asked)) return denied();
  Reservation& reservation = request.reservation;
  const Reservation* existing = state.bookings.find(reservation.name);
  if (request.edit == Edit::kCreate) {
    if (existing != nullptr) return refuse("Duplicate reservation name");
    if (reservation.name.empty()) reservation.name = name_for(state, reservation);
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
    const auto uses_it = [&](const auto& entry) {
      return entry.second.spec->reservation == reservation.name && !entry.second.outcome;
    };
    if (std::ranges::any_of(state.jobs, uses_it)) return refuse("Requested reservation is in use");
    remove(state, *existing);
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
  for (Reservation& reservation : over) {
    for (const JobId id : jobs_ending_with(state, reservation)) {
      end_job(state, state.jobs.at(id),
              {.state = JobState::kTimeout,
               .cause = Cause::kTimeLimit,
               .explanation = format("The reservation {} ended.", reservation.name)});
    }
    if (reservation.recurrence == Recurrence::kOnce) {
      remove(state, reservation);
      continue;
    }
    while (reservation.end_time <= state.now) move_to_next_time(reservation);
    store(state, reservation);
  }
}

}  // namespace bulkhead::control::inline controller
