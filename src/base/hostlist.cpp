#include "base/hostlist.h"

#include <algorithm>
#include <optional>
#include <tuple>
#include <utility>

#include "base/scanning.h"
#include "base/text.h"

namespace bulkhead::inline base {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr size_t kLongestNumber = 18;  // digits, so that it fits 64 bits with room to count

struct NumberRange {
  uint64_t first = 0;
  uint64_t last = 0;
  size_t width = 0;  // shorter numbers are padded with zeros
};

// Some text, and the brackets after it if there are any.
struct Segment {
  std::string_view text;
  std::vector<NumberRange> ranges;
};

struct Pattern {
  std::vector<Segment> segments;
  uint64_t count = 1;  // stops at kMostHosts + 1
  size_t longest_name = 0;
};

std::optional<uint64_t> host_number(std::string_view digits) {
  return digits.size() <= kLongestNumber ? parse_number<uint64_t>(digits) : std::nullopt;
}

Result<NumberRange> parse_range(std::string_view text) {
  const size_t dash = text.find('-');
  const std::string_view low = trim(text.substr(0, dash));
  const auto first = host_number(low);
  const auto last = dash == text.npos ? first : host_number(trim(text.substr(dash + 1)));
  if (!first || !last) return fail("\"{}\" is not a number or a range of numbers", text);
  if (*last < *first) return fail("the range {} runs backwards", text);
  return NumberRange{*first, *last, low.size()};
}

Result<> add_brackets(Pattern& pattern, std::string_view inside) {
  if (inside.empty()) return fail("the brackets are empty");
  uint64_t count = 0;
  size_t widest = 0;
  for (const std::string_view piece : split(inside, ',')) {
    BH_LET(const NumberRange range, parse_range(piece));
    count = std::min<uint64_t>(count + range.last - range.first + 1, kMostHosts + 1);
    widest = std::max({widest, range.width, std::to_string(range.last).size()});
    pattern.segments.back().ranges.push_back(range);
  }
  pattern.count = std::min<uint64_t>(pattern.count * count, kMostHosts + 1);
  pattern.longest_name += widest;
  return {};
}

// Consumes one name, up to a separator outside brackets.
Result<Pattern> take_pattern(std::string_view& text) {
  Pattern pattern;
  while (pattern.longest_name <= kLongestHostName) {
    const std::string_view plain = take_until(text, "[], \t\r\n");
    pattern.segments.push_back({.text = plain});
    pattern.longest_name += plain.size();
    if (text.starts_with(']')) return fail("a ] has no [ before it");
    if (!text.starts_with('[')) break;
    const size_t close = text.find(']');
    if (close == text.npos) return fail("a [ is not closed");
    BH_TRY(add_brackets(pattern, text.substr(1, close - 1)));
    text.remove_prefix(close + 1);
  }
  if (pattern.longest_name > kLongestHostName) {
    return fail("a name is longer than {} characters", kLongestHostName);
  }
  return pattern;
}

Result<std::vector<Pattern>> parse_patterns(std::string_view text) {
  std::vector<Pattern> patterns;
  uint64_t count = 0;
  for (size_t start = 0; (start = text.find_first_not_of(", \t\r\n")) != text.npos;) {
    text.remove_prefix(start);
    BH_LET(Pattern pattern, take_pattern(text));
    count += pattern.count;
    if (count > kMostHosts) return fail("it names more than {} hosts", kMostHosts);
    patterns.push_back(std::move(pattern));
  }
  return patterns;
}

// Its text with each of its numbers.
std::vector<std::string> spellings_of(const Segment& segment) {
  std::vector<std::string> spellings;
  for (const NumberRange& range : segment.ranges) {
    for (uint64_t number = range.first; number <= range.last; ++number)
      spellings.push_back(format("{}{:0{}}", segment.text, number, range.width));
  }
  return spellings;
}

// In Slurm's order: the last brackets count fastest, and then the others from the first one on.
void spell_out(const Pattern& pattern, std::vector<std::string>& names) {
  const std::vector<Segment>& segments = pattern.segments;
  if (segments.size() == 1) {
    names.emplace_back(segments.front().text);
    return;
  }
  std::vector<std::string> starts{""};
  for (size_t i = 0; i + 2 < segments.size(); ++i) {
    const std::vector<std::string> shorter = std::exchange(starts, {});
    for (const std::string& piece : spellings_of(segments[i])) {
      for (const std::string& start : shorter) starts.push_back(start + piece);
    }
  }
  const std::vector<std::string> lasts = spellings_of(segments[segments.size() - 2]);
  for (const std::string& start : starts) {
    for (const std::string& last : lasts)
      names.push_back((start + last).append(segments.back().text));
  }
}

struct NumberedName {
  std::string_view prefix;
  std::optional<uint64_t> number;
  std::string_view digits;
};

NumberedName split_number(std::string_view name) {
  const size_t start = name.find_last_not_of(kDigits) + 1;
  const auto number = host_number(name.substr(start));
  if (!number) return {.prefix = name};
  return {name.substr(0, start), number, name.substr(start)};
}

// "1-3,5" for names that share a prefix.
std::string fold_numbers(const std::vector<NumberedName>& group) {
  std::vector<std::string> ranges;
  for (size_t first = 0, last = 0; first < group.size(); first = ++last) {
    const size_t width = group[first].digits.size();
    while (last + 1 < group.size() &&
           group[last + 1].digits == format("{:0{}}", *group[last].number + 1, width)) {
      ++last;
    }
    ranges.push_back(first == last ? std::string(group[first].digits)
                                   : format("{}-{}", group[first].digits, group[last].digits));
  }
  return join(ranges, ",");
}

}  // namespace

Result<std::vector<std::string>> expand_hostlist(std::string_view text) {
  const auto patterns = parse_patterns(text);
  if (!patterns) {
    constexpr size_t kShown = 80;
    return fail("invalid host list \"{}{}\": {}", text.substr(0, kShown),
                text.size() > kShown ? "..." : "", patterns.error().message);
  }
  std::vector<std::string> names;
  for (const Pattern& pattern : *patterns) spell_out(pattern, names);
  return names;
}

std::string fold_hostlist(const std::vector<std::string>& names) {
  std::vector<std::string> pieces;
  for (size_t next = 0; next < names.size();) {
    const std::string& leader = names[next++];
    std::vector<NumberedName> group = {split_number(leader)};
    for (; group[0].number && next < names.size(); ++next) {
      const NumberedName name = split_number(names[next]);
      if (!name.number || name.prefix != group[0].prefix) break;
      group.push_back(name);
    }
    pieces.push_back(group.size() == 1 ? leader
                                       : format("{}[{}]", group[0].prefix, fold_numbers(group)));
  }
  return join(pieces, ",");
}

void sort_hosts(std::vector<std::string>& names) {
  std::vector<std::tuple<std::string_view, std::optional<uint64_t>, std::string_view>> keys;
  keys.reserve(names.size());
  for (const std::string& name : names) {
    const auto [prefix, number, digits] = split_number(name);
    keys.emplace_back(prefix, number, digits);
  }
  if (std::ranges::is_sorted(keys)) return;
  std::ranges::stable_sort(keys);  // it is quick where most are in order
  std::vector<std::string> sorted;
  sorted.reserve(names.size());
  for (const auto& [prefix, number, digits] : keys) sorted.emplace_back(prefix).append(digits);
  names = std::move(sorted);
}

}  // namespace bulkhead::inline base
