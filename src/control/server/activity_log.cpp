#include "control/server/activity_log.h"

#include <algorithm>
#include <utility>

#include "base/hostlist.h"
#include "io/log.h"

namespace bulkhead::control::inline server {
namespace {

// Of jobs, and again of nodes and of transactions. Requests wait while lines are written.
constexpr size_t kMostLinesOfABatch = 200;
constexpr size_t kLongestLoggedText = 300;

std::string shortened_for_log(const std::string& text) {
  if (text.size() <= kLongestLoggedText) return text;
  size_t end = kLongestLoggedText;
  while (end > 0 && (static_cast<unsigned char>(text[end]) & 0xC0) == 0x80) --end;  // inside UTF-8
  return text.substr(0, end) + "...";
}

// The job's name comes last, so that it cannot pass for another field.
ActivityLog::Line describe_ending(const Job& job) {
  std::string text = format("job {} of user {} ended {}", shortened_for_log(display_id(job)),
                            job.spec->uid, state_name(job.state));
  if (job.run) {
    text += format(" on {} after {} s", shortened_for_log(job.run->allocation.node_list),
                   elapsed_seconds(job, job.end_time));
  }
  if (job.attempt > 0) text += format(", in attempt {}", job.attempt + 1);
  if (job.outcome) {
    const Outcome& outcome = *job.outcome;
    if (job.run) text += format(", exit {}:{}", outcome.exit_code, outcome.signal);
    if (outcome.cause != Cause::kNone) text += format(", cause {}", word_for(outcome.cause));
    if (outcome.cancelled_by) text += format(", by user {}", *outcome.cancelled_by);
    if (!outcome.explanation.empty())
      text += format(" ({})", shortened_for_log(outcome.explanation));
  }
  return {job.state == JobState::kNodeFail, text + ", name " + shortened_for_log(job.spec->name)};
}

// The rest of a mass change, by what happened.
struct UnlistedJobs {
  uint64_t count = 0;
  JobId lowest = 0;
  JobId highest = 0;

  void add(const Job& job) {
    lowest = count == 0 ? job.id : std::min(lowest, job.id);
    highest = std::max(highest, job.id);
    count += tasks_in(job);
  }
};

void describe_jobs(const Changes& committed, std::vector<ActivityLog::Line>& lines) {
  const size_t most = lines.size() + kMostLinesOfABatch;
  std::map<JobId, uint32_t> next_attempts;
  std::map<JobState, UnlistedJobs> unlisted;
  for (const Job& job : committed.jobs) {
    if (!is_final(job.state) || committed.is_amended(job)) continue;
    if (lines.size() >= most) {
      unlisted[job.state].add(job);
    } else {
      lines.push_back(describe_ending(job));
      next_attempts[job.id] = job.attempt + 1;
    }
  }
  for (const Job& job : committed.jobs) {
    const auto next = next_attempts.find(job.id);
    if (next == next_attempts.end() || next->second != job.attempt) continue;
    next_attempts.erase(next);
    lines.push_back({false, format("job {} was requeued{}", shortened_for_log(display_id(job)),
                                   job.hold == Hold::kNone ? "" : " and held")});
  }
  for (const Job& job : committed.withdrawn) {
    if (lines.size() >= most) break;
    lines.push_back(
        {false, format("job {} need not run again", shortened_for_log(display_id(job)))});
  }
  for (const auto& [state, jobs] : unlisted) {
    lines.push_back({state == JobState::kNodeFail,
                     format("{} more jobs ended {}, with ids from {} to {}", jobs.count,
                            state_name(state), jobs.lowest, jobs.highest)});
  }
}

void describe_transactions(const Changes& committed, std::vector<ActivityLog::Line>& lines) {
  size_t count = 0;
  for (const TrailEntry& entry : committed.trail) {
    const auto* it = std::get_if<Transaction>(&entry.body);
    if (it == nullptr || ++count > kMostLinesOfABatch) continue;
    std::string text = format("user {}: {} {}", it->uid, it->action, shortened_for_log(it->where));
    if (!it->info.empty()) text += ": " + shortened_for_log(it->info);
    lines.push_back({false, std::move(text)});
  }
  if (count > kMostLinesOfABatch) {
    lines.push_back({false, format("{} more changes are in 'sacctmgr show transactions'",
                                   count - kMostLinesOfABatch)});
  }
}

}  // namespace

void ActivityLog::begin(const std::vector<NodeRecord>& nodes) {
  if (std::exchange(has_begun_, true)) return;
  for (const NodeRecord& node : nodes)
    nodes_[node.name] = {node.drained, node.down, node.reason, node.incarnation};
}

// Each line lacks its subject.
std::vector<ActivityLog::Line> ActivityLog::describe_change(const NodeRecord& node) {
  const NodeCondition before =
      std::exchange(nodes_[node.name], {node.drained, node.down, node.reason, node.incarnation});
  std::vector<Line> lines;
  if (!before.incarnation.empty() && before.incarnation != node.incarnation)
    lines.push_back({true, "rebooted, or lost its spool"});
  if (!node.drained && !node.down) {
    if (before.is_drained || before.is_down) lines.push_back({false, "returned to service"});
  } else if (before.is_drained != node.drained || before.is_down != node.down ||
             before.reason != node.reason) {
    lines.push_back({true, format("set to {} by user {}: {}", node.down ? "DOWN" : "DRAIN",
                                  node.reason_uid, shortened_for_log(node.reason))});
  }
  return lines;
}

std::vector<ActivityLog::Line> ActivityLog::describe(const Changes& committed) {
  std::vector<Line> lines;
  describe_transactions(committed, lines);
  const size_t most = lines.size() + kMostLinesOfABatch;
  std::map<std::pair<bool, std::string>, std::vector<std::string>> unlisted;
  for (const NodeRecord& node : committed.nodes) {
    for (Line& line : describe_change(node)) {
      if (lines.size() < most) {
        lines.push_back({line.is_warning, format("node {} {}", node.name, line.text)});
      } else {
        unlisted[{line.is_warning, std::move(line.text)}].push_back(node.name);
      }
    }
  }
  for (const auto& [change, names] : unlisted)
    lines.push_back({change.first, format("nodes {} {}", fold_hostlist(names), change.second)});
  describe_jobs(committed, lines);
  return lines;
}

void ActivityLog::record(const Changes& committed) {
  for (const Line& line : describe(committed))
    log_text(line.is_warning ? Severity::kWarning : Severity::kInfo, line.text);
}

}  // namespace bulkhead::control::inline server
