#include "base/time_spec.h"

#include <algorithm>
#include <ctime>
#include <string>
#include <utility>

#include "base/scanning.h"
#include "base/text.h"

namespace bulkhead::inline base {
namespace {

constexpr std::string_view kDigits = "0123456789";

struct Day {
  std::optional<int> year;
  int month = 0;
  int day = 0;
  int days_later = 0;
};

struct TimeOfDay {
  int hour = 0;
  int minute = 0;
  int second = 0;
};

std::optional<int> take_digits(std::string_view& text, size_t most) {
  const size_t count = std::min({text.find_first_not_of(kDigits), text.size(), most});
  const auto number = parse_number<int>(text.substr(0, count));
  text.remove_prefix(count);
  return number;
}

std::optional<int64_t> parse_offset(std::string_view text) {
  constexpr std::pair<std::string_view, int64_t> kUnits[] = {
      {"seconds", 1}, {"minutes", 60}, {"hours", 3600}, {"days", 86400}, {"weeks", 604800}};
  if (text.empty()) return 0;
  const bool back = take_prefix(text, "-");
  if (!back && !take_prefix(text, "+")) return std::nullopt;
  const auto count = take_digits(text, 9);
  if (!count) return std::nullopt;
  for (const auto& [name, seconds] : kUnits) {
    if (name.starts_with(trim(text))) return *count * (back ? -seconds : seconds);
  }
  return std::nullopt;
}

std::optional<Day> take_written_day(std::string_view& text) {
  const size_t digits = std::min(text.find_first_not_of(kDigits), text.size());
  const std::string_view mark = text.substr(digits, 1);
  // "0301-10:00" is a day and a time, and "2026-03-01" is a day.
  const bool year_first =
      digits == 4 && mark == "-" && text.substr(5, 3).find('-') != std::string_view::npos;
  const bool marked = digits <= 2 && (mark == "/" || mark == ".");
  if (!year_first && !marked && digits != 4 && digits != 6) return std::nullopt;

  Day day;
  if (year_first) {
    day.year = take_digits(text, 4);
    take_prefix(text, mark);
  }
  day.month = take_digits(text, 2).value_or(0);
  if ((year_first || marked) && !take_prefix(text, mark)) return std::nullopt;
  day.day = take_digits(text, 2).value_or(0);
  if (digits == 6 || (marked && take_prefix(text, mark))) {
    const auto year = take_digits(text, 4);
    if (!year) return std::nullopt;
    day.year = *year < 100 ? *year + 2000 : *year;
  }
  return day;
}

std::optional<Day> take_day(std::string_view& text, const tm& today) {
  const bool tomorrow = take_prefix(text, "tomorrow");
  if (tomorrow || take_prefix(text, "today")) {
    return Day{today.tm_year + 1900, today.tm_mon + 1, today.tm_mday, tomorrow ? 1 : 0};
  }
  std::string_view rest = text;
  const auto day = take_written_day(rest);
  if (day) text = rest;
  return day;
}

std::optional<TimeOfDay> take_time(std::string_view& text) {
  constexpr std::pair<std::string_view, int> kNamed[] = {
      {"midnight", 0}, {"elevenses", 11}, {"noon", 12}, {"fika", 15}, {"teatime", 16}};
  for (const auto& [name, hour] : kNamed) {
    if (take_prefix(text, name)) return TimeOfDay{.hour = hour};
  }
  std::string_view rest = text;
  auto hour = take_digits(rest, 2);
  if (!hour || !take_prefix(rest, ":")) return std::nullopt;
  const auto minute = take_digits(rest, 2);
  const auto second = take_prefix(rest, ":") ? take_digits(rest, 2) : 0;
  const bool afternoon = take_prefix(rest, "pm") || take_prefix(rest, " pm");
  if (afternoon || take_prefix(rest, "am") || take_prefix(rest, " am")) {
    if (*hour > 12) return std::nullopt;
    hour = *hour % 12 + (afternoon ? 12 : 0);
  }
  if (!minute || !second || *hour > 23 || *minute > 59 || *second > 59) return std::nullopt;
  text = rest;
  return TimeOfDay{*hour, *minute, *second};
}

std::optional<int64_t> local_time(int year, const Day& day, const TimeOfDay& time) {
  // mktime would take 30 February for a day in March.
  tm date{.tm_mday = day.day, .tm_mon = day.month - 1, .tm_year = year - 1900};
  timegm(&date);
  if (year < 1970 || date.tm_mday != day.day || date.tm_mon != day.month - 1) return std::nullopt;
  date.tm_mday += day.days_later;
  date.tm_hour = time.hour;
  date.tm_min = time.minute;
  date.tm_sec = time.second;
  date.tm_isdst = -1;
  return mktime(&date);
}

int nearest_year(const Day& day, const tm& today, bool prefer_past) {
  const std::pair wanted(day.month, day.day);
  const std::pair current(today.tm_mon + 1, today.tm_mday);
  const int year = today.tm_year + 1900;
  if (prefer_past) return wanted > current ? year - 1 : year;
  return wanted < current ? year + 1 : year;
}

}  // namespace

std::optional<int64_t> parse_time_spec(std::string_view text, int64_t now, bool prefer_past) {
  const std::string lower = to_lower(trim(text));
  text = lower;
  if (take_prefix(text, "uts")) return parse_number<uint32_t>(text);
  if (take_prefix(text, "now")) {
    const auto offset = parse_offset(text);
    return offset ? std::optional(now + *offset) : std::nullopt;
  }
  tm today{};
  const time_t moment = now;
  if (localtime_r(&moment, &today) == nullptr) return std::nullopt;

  std::optional<Day> day;
  std::optional<TimeOfDay> time;
  while (!text.empty()) {
    if (!day && (day = take_day(text, today))) continue;
    if (!time && (time = take_time(text))) continue;
    const bool between = day.has_value() != time.has_value() && text.size() > 1;
    if (!between || !(take_prefix(text, "t") || take_prefix(text, "-") || take_prefix(text, " ")))
      return std::nullopt;
  }
  if (day) {
    return local_time(day->year.value_or(nearest_year(*day, today, prefer_past)), *day,
                      time.value_or(TimeOfDay{}));
  }
  if (!time) return std::nullopt;
  Day implied{.month = today.tm_mon + 1, .day = today.tm_mday};
  if (!prefer_past && local_time(today.tm_year + 1900, implied, *time) < now)
    implied.days_later = 1;
  return local_time(today.tm_year + 1900, implied, *time);
}

}  // namespace bulkhead::inline base
