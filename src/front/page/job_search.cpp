#include "front/page/job_search.h"

#include <algorithm>
#include <map>
#include <span>
#include <tuple>
#include <vector>

#include "base/result.h"
#include "base/text.h"
#include "front/page/search_words.h"
#include "model/lists.h"

namespace bulkhead::front::inline page {
namespace {

constexpr uint32_t kUsualLines = 50;
constexpr uint32_t kMostLines = 1000;
constexpr size_t kLongestSearch = 200;
constexpr size_t kMostSearchWords = 8;

template <auto... members>
std::strong_ordering by(const JobLine& a, const JobLine& b) {
  return std::tie(a.*members...) <=> std::tie(b.*members...);
}

std::strong_ordering by_id(const JobLine& a, const JobLine& b) {
  const auto key = [](const JobLine& line) {
    return std::tuple(line.array != 0 ? line.array : line.id, line.task, line.attempt);
  };
  return key(a) <=> key(b);
}

// Those that have started come first, and those that wait follow by priority.
std::strong_ordering by_state(const JobLine& a, const JobLine& b) {
  const bool waits = a.state == JobState::kPending;
  if (a.state == b.state) return waits ? b.priority <=> a.priority : std::strong_ordering::equal;
  return std::tuple(waits, api::display_rank(a.state)) <=>
         std::tuple(b.state == JobState::kPending, api::display_rank(b.state));
}

// By how near it is to its limit, and if that is not known, by the limit.
std::strong_ordering by_memory(const JobLine& a, const JobLine& b) {
  const auto key = [](const JobLine& line) {
    const bool is_known = line.used_bytes && line.memory_bytes != 0;
    return std::tuple(is_known,
                      is_known ? line.used_bytes.value_or(0) * 1000 / line.memory_bytes : 0,
                      line.memory_bytes);
  };
  return key(a) <=> key(b);
}

constexpr std::pair<std::string_view, JobSearch::Order> kOrders[] = {
    {"id", by_id},
    {"name", by<&JobLine::name>},
    {"user", by<&JobLine::user>},
    {"partition", by<&JobLine::partition>},
    {"state", by_state},
    {"reason", by<&JobLine::reason, &JobLine::nodes>},
    {"exit", by<&JobLine::signal, &JobLine::exit_code>},
    {"cpus", by<&JobLine::cpus>},
    {"memory", by_memory},
    {"time", by<&JobLine::seconds, &JobLine::limit_minutes>},
    {"priority", by<&JobLine::priority>},
    {"submitted", by<&JobLine::submit_time>},
    {"ended", by<&JobLine::end_time>}};

bool is_in_partition(const JobLine& line, std::string_view wanted) {
  if (wanted.empty() || line.partition == wanted) return true;
  if (line.partition.find(',') == std::string_view::npos) return false;
  return holds(split(line.partition, ','), wanted);
}

using Tally = std::map<std::string_view, uint64_t>;

void write_tally(api::Document& out, std::string_view path, const Tally& tally) {
  out.objects(path, tally, [&](const auto& entry) {
    out.text("name", entry.first);
    out.number("count", entry.second);
  });
}

struct Found {
  std::vector<const JobLine*> lines;
  // Each counts what a choice of it would show.
  Tally partitions;
  Tally states;
  Tally reasons;
};

Found find_lines(const JobList& list, const JobSearch& search) {
  const auto passes = [](const std::string& wanted, std::string_view value) {
    return wanted.empty() || wanted == value;
  };
  SearchWords words(search.words);
  Found found;
  Tally partition_lists;
  for (const JobLine& line : list.lines) {
    if (!passes(search.user, line.user) || !words.are_in(line)) continue;
    partition_lists[line.partition] += line.tasks;
    if (!is_in_partition(line, search.partition)) continue;
    found.states[state_name(line.state)] += line.tasks;
    if (!line.reason.empty()) found.reasons[line.reason] += line.tasks;
    if (passes(search.state, state_name(line.state)) && passes(search.reason, line.reason))
      found.lines.push_back(&line);
  }
  for (const auto& [names, count] : partition_lists) {
    for (const std::string_view name : split(names, ',')) found.partitions[name] += count;
  }
  return found;
}

}  // namespace

api::Answer<JobSearch> take_job_search(PageQuery& query, const std::string& usual_sort) {
  JobSearch search{.state = to_upper(query.take_text("state")),
                   .reason = query.take_text("reason"),
                   .user = query.take_text("user"),
                   .partition = query.take_text("partition"),
                   .words = query.take_text("search"),
                   .sort = api::text_or(query.take_text("sort"), usual_sort)};
  if (search.words.size() > kLongestSearch || split_words(search.words).size() > kMostSearchWords) {
    return refuse(
        format("A search may have {} words and {} bytes", kMostSearchWords, kLongestSearch));
  }
  if (!search.state.empty() && std::ranges::count(all_job_states(), search.state, state_name) == 0)
    return refuse(format("No job can be in the state \"{:.40}\"", search.state));
  const std::string key = search.sort.substr(search.sort.starts_with('-') ? 1 : 0);
  for (const auto& [name, order] : kOrders) {
    if (name == key) search.order = order;
  }
  if (search.order == nullptr) return refuse(format("Jobs cannot be sorted by \"{:.40}\"", key));
  BH_LET(search.offset, query.take_number("offset", 0, 0, INT32_MAX));
  BH_LET(search.limit, query.take_number("limit", kUsualLines, 1, kMostLines));
  return search;
}

void write_found_jobs(api::Document& out, const JobList& list, const JobSearch& search) {
  Found found = find_lines(list, search);
  const bool backwards = search.sort.starts_with('-');
  const auto is_before = [&](const JobLine* a, const JobLine* b) {
    std::strong_ordering order = search.order(*a, *b);
    if (std::is_eq(order)) order = by_id(*a, *b);
    return backwards ? std::is_gt(order) : std::is_lt(order);
  };
  // A queue shrinks under its reader, who then gets its last page.
  const size_t total = found.lines.size();
  const size_t last_page = total == 0 ? 0 : (total - 1) / search.limit * search.limit;
  const size_t offset = search.offset < total ? search.offset : last_page;
  const auto first = found.lines.begin() + offset;
  const auto last = first + std::min<size_t>(search.limit, total - offset);
  if (offset != 0) std::nth_element(found.lines.begin(), first, found.lines.end(), is_before);
  std::partial_sort(first, last, found.lines.end(), is_before);

  out.number("now", list.now);
  out.flag("is_cut", list.is_cut);
  out.number("total", total);
  out.number("offset", offset);
  out.number("limit", search.limit);
  out.text("sort", search.sort);
  write_tally(out, "states", found.states);
  write_tally(out, "reasons", found.reasons);
  write_tally(out, "partitions", found.partitions);
  out.objects("jobs", std::span(first, last), [&](const JobLine* it) { write_job_line(out, *it); });
}

}  // namespace bulkhead::front::inline page
