// Points in time, written as Slurm's users write them for --begin or sacct -S.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace bulkhead::inline base {

// The Unix time that the text names, in the local zone:
//   now, now+COUNT[UNIT], now-COUNT[UNIT]   seconds (the default), minutes, hours, days or weeks
//   utsSECONDS   a Unix time
//   a day    YYYY-MM-DD, MM/DD[/YY], MM.DD[.YY], MMDD[YY], today, tomorrow
//   a time   HH:MM[:SS][AM|PM], midnight, elevenses, noon, fika, teatime
//   both     joined by "T", "-" or a space
// A time without a day, or a day without a year, is the next such one. With `prefer_past` it is
// today's time, and the last such day.
std::optional<int64_t> parse_time_spec(std::string_view text, int64_t now, bool prefer_past);

}  // namespace bulkhead::inline base
