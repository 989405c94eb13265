#include "control/controller/reservation_times.h"

#include <algorithm>

#include "base/clock.h"
#include "control/sched/bookings.h"

namespace bulkhead::control::inline controller {
namespace {

constexpr UnixTime kLongestAgo = 600;  // for "now" on a slow clock, or in a slow script
constexpr UnixTime kHour = 3600;
constexpr UnixTime kDay = 86400;
constexpr UnixTime kWeek = 7 * kDay;
constexpr UnixTime kYear10000 = 253'402'300'800;  // the calendar's functions count no further

UnixTime period_of(Recurrence recurrence) {
  if (recurrence == Recurrence::kHourly) return kHour;
  return recurrence == Recurrence::kWeekly ? kWeek : kDay;
}

// One of a reservation's times.
struct Occurrence {
  Span span;
  Recurrence recurrence;

  explicit Occurrence(const Reservation& of) : span(span_of(of)), recurrence(of.recurrence) {}

  // Days keep their time of day when the clocks change.
  void shift(int64_t seconds) {
    const UnixTime start = recurrence == Recurrence::kHourly
                               ? span.from + seconds
                               : add_local_days(span.from, static_cast<int>(seconds / kDay));
    span = {start, start + (span.to - span.from)};
  }

  bool is_skipped() const {
    return recurrence ==
           (is_local_weekend(span.from) ? Recurrence::kWeekday : Recurrence::kWeekend);
  }

  // False if it does not come again.
  bool move_past(UnixTime time) {
    if (span.to > time) return true;
    if (recurrence == Recurrence::kOnce || time >= kYear10000) return false;
    if (const int64_t weeks = (time - span.to) / kWeek; weeks > 1) shift((weeks - 1) * kWeek);
    while (span.to <= time || is_skipped()) shift(period_of(recurrence));
    return true;
  }
};

}  // namespace

void move_past(Reservation& reservation, UnixTime time) {
  Occurrence next(reservation);
  next.move_past(time);
  reservation.start_time = next.span.from;
  reservation.end_time = next.span.to;
}

// Once both have had their first time, all that follows repeats each week.
bool ever_overlap(const Reservation& a, const Reservation& b) {
  Occurrence early(a);
  Occurrence late(b);
  const UnixTime horizon = std::max(a.start_time, b.start_time) + 3 * kWeek;
  while (!early.span.overlaps(late.span)) {
    if (early.span.from > late.span.from) std::swap(early, late);
    if (late.span.from > horizon || !early.move_past(std::max(late.span.from, early.span.to)))
      return false;
  }
  return true;
}

Decision<> check_first_start(const Reservation& reservation, UnixTime now) {
  if (reservation.start_time == 0 || reservation.start_time >= now - kLongestAgo ||
      reservation.forces_start)
    return {};
  return refuse(kInvalidTime,
                "the start is in the past; a repeating reservation may have FORCE_START");
}

Decision<> settle_times(Reservation& reservation, UnixTime now) {
  if (reservation.start_time == 0) reservation.start_time = now;
  const auto out_of_order = [] {
    return refuse(kInvalidTime, "a reservation must end after its start, and in the future");
  };
  if (reservation.start_time < 0 || reservation.end_time <= reservation.start_time ||
      reservation.end_time >= kEndOfTime)
    return out_of_order();
  if (reservation.recurrence != Recurrence::kOnce) {
    if (reservation.floats)
      return refuse(kOperationUnsupported, "a reservation cannot both float and repeat");
    if (reservation.end_time - reservation.start_time > period_of(reservation.recurrence))
      return refuse(kInvalidTime, "a recurring reservation must end before it comes again");
    if (reservation.forces_start) move_past(reservation, now);
  }
  if (reservation.end_time <= now) return out_of_order();
  reservation.lead_seconds = std::clamp<int64_t>(reservation.lead_seconds, 0, kYear10000);
  return {};
}

}  // namespace bulkhead::control::inline controller
