#include "api/views/cells.h"

#include <cstdlib>
#include <ctime>
#include <map>

#include "base/clock.h"
#include "base/hostlist.h"
#include "base/units.h"
#include "base/users.h"
#include "model/index_set.h"

namespace bulkhead::api::inline views {
namespace {

tm local_time(time_t time) {
  tm local{};
  localtime_r(&time, &local);
  return local;
}

std::string format_time(const char* pattern, UnixTime time) {
  const tm local = local_time(time);
  char text[256];
  return {text, strftime(text, sizeof text, pattern, &local)};
}

const char* relative_pattern(UnixTime time) {
  const auto day = [](UnixTime at) { return (at + local_time(at).tm_gmtoff) / 86400; };
  const int64_t days = day(time) - day(unix_now());
  if (days == -1) return "Ystday %H:%M";
  if (days == 0) return "%H:%M:%S";
  if (days == 1) return "Tomorr %H:%M";
  if (days < -365 || days > 365) return "%-d %b %Y";
  return days < 0 || days > 6 ? "%-d %b %H:%M" : "%a %H:%M";
}

}  // namespace

Cell time_cell(UnixTime time, std::string_view unset) {
  if (time == 0) return {std::string(unset), INT64_MAX};
  const char* chosen = getenv("SLURM_TIME_FORMAT");
  const std::string_view style = chosen != nullptr ? chosen : "";
  if (style.empty() || style == "standard") return {format_timestamp(time), time};
  return {format_time(style == "relative" ? relative_pattern(time) : chosen, time), time};
}

std::string date_text(UnixTime time) { return format_time("%a %b %d %H:%M:%S %Y", time); }

Cell short_duration_cell(int64_t seconds) { return {format_short_duration(seconds), seconds}; }
Cell long_duration_cell(int64_t seconds) { return {format_long_duration(seconds), seconds}; }

Cell short_limit_cell(uint32_t minutes, std::string_view infinite) {
  if (minutes == kNoTimeLimit) return {std::string(infinite), INT64_MAX};
  return short_duration_cell(int64_t{minutes} * 60);
}

Cell long_limit_cell(uint32_t minutes) {
  if (minutes == kNoTimeLimit) return {"UNLIMITED", INT64_MAX};
  return long_duration_cell(int64_t{minutes} * 60);
}

std::string format_cpu_time(uint64_t microseconds) {
  const auto seconds = static_cast<int64_t>(microseconds / 1'000'000);
  if (microseconds == 0 || seconds >= 3600) return format_long_duration(seconds);
  return format("{:02}:{:02}.{:03}", seconds / 60, seconds % 60, microseconds / 1000 % 1000);
}

Cell size_cell(uint64_t count, char unit, SizeStyle style) {
  constexpr std::string_view kUnits = "KMGTP";
  if (count == 0) return 0;
  size_t place = kUnits.find(unit);
  auto amount = static_cast<double>(count);
  if (style.unit != 0) {
    for (; place < kUnits.find(style.unit); ++place) amount /= 1024;
    for (; place > kUnits.find(style.unit); --place) amount *= 1024;
  } else if (style.converts) {
    for (uint64_t whole = count; whole >= 1024 && whole % 512 == 0 && place + 1 < kUnits.size();
         whole /= 1024, ++place) {
      amount /= 1024;
    }
  }
  const auto whole = static_cast<uint64_t>(amount);
  std::string text =
      amount == static_cast<double>(whole) ? std::to_string(whole) : format("{:.2f}", amount);
  return {std::move(text) + kUnits[place], static_cast<int64_t>(count)};
}

const std::string& cached_user_name(UserId uid) {
  thread_local std::map<UserId, std::string> names;
  const auto [entry, is_new] = names.try_emplace(uid);
  if (is_new) entry->second = find_user(uid).value_or(SystemUser{.name = std::to_string(uid)}).name;
  return entry->second;
}

const std::string& cached_group_name(GroupId gid) {
  thread_local std::map<GroupId, std::string> names;
  const auto [entry, is_new] = names.try_emplace(gid);
  if (is_new) entry->second = find_group_name(gid).value_or(std::to_string(gid));
  return entry->second;
}

std::string text_or(std::string text, std::string_view fallback) {
  if (text.empty()) text = fallback;
  return text;
}

int64_t nearest_whole(double number) { return (static_cast<int64_t>(2 * number) + 1) / 2; }

Cell priority_fraction(uint32_t priority) {
  return {format("{:.14f}", priority / double{UINT32_MAX}), priority};
}

std::string short_gres_text(Counted item) {
  constexpr std::string_view kSuffixes = "KMGTP";
  size_t steps = 0;
  for (; item.count != 0 && item.count % 1024 == 0 && steps < kSuffixes.size(); ++steps)
    item.count /= 1024;
  const std::string text = to_string(std::vector{std::move(item)});
  return steps == 0 ? text : text + kSuffixes[steps - 1];
}

std::string gres_text(const std::vector<Counted>& gres) {
  std::vector<std::string> items;
  for (const Counted& item : gres) items.push_back("gres/" + short_gres_text(item));
  return join(items, ",");
}

std::vector<std::string> gres_details(const std::vector<NodeShare>& shares,
                                      std::span<const uint32_t> gpu_numbers) {
  std::vector<std::string> details;
  for (const NodeShare& share : shares) {
    // A share's GPUs are in the order of its kinds.
    std::span<const uint32_t> gpus = share.gpus;
    if (gpus.size() <= gpu_numbers.size()) {
      gpus = gpu_numbers.first(gpus.size());
      gpu_numbers = gpu_numbers.subspan(gpus.size());
    }
    std::vector<std::string> items;
    for (const Counted& item : share.gres) {
      const std::string kind = item.type.empty() ? item.name : item.name + ':' + item.type;
      if (item.name != "gpu" || item.count > gpus.size()) {
        items.push_back(format("{}(CNT:{})", kind, item.count));
        continue;
      }
      const std::span<const uint32_t> own = gpus.first(item.count);
      gpus = gpus.subspan(item.count);
      items.push_back(format("{}:{}(IDX:{})", kind, item.count,
                             IndexSet::of({own.begin(), own.end()}).to_string()));
    }
    details.push_back(join(items, ","));
  }
  return details;
}

std::string licenses_text(const std::vector<Counted>& licenses) {
  std::vector<std::string> items;
  for (const Counted& item : licenses)
    items.push_back(item.count == 1 ? item.name : format("{}:{}", item.name, item.count));
  return join(items, ",");
}

std::string folded_nodes(const std::vector<NodeShare>& shares) {
  return fold_hostlist(node_names(shares));
}

Cell count_or(uint32_t count, std::string_view unset) { return count != 0 ? Cell(count) : unset; }

}  // namespace bulkhead::api::inline views
