#include "api/views/why.h"

#include <algorithm>
#include <ctime>

#include "api/views/ending_text.h"
#include "api/views/job_use.h"
#include "api/views/selection.h"
#include "base/clock.h"
#include "model/het_job.h"

namespace bulkhead::api::inline views {
namespace {

constexpr size_t kMostEarlierLines = 5;

// What sets a record apart from others in the same state.
std::string distinction_of(const JobRow& row) {
  const Job& job = row.job();
  if (job.state == JobState::kPending) return row.reason();
  if (!job.outcome || !is_final(job.state)) return "";
  // Its explanation names the node.
  if (job.state == JobState::kNodeFail) return job.outcome->explanation;
  return std::string(word_for(job.outcome->cause)) +
         (job.state == JobState::kFailed ? row.exit_code() : "");
}

std::pair<int, std::string> kind_of(const JobRow& row) {
  return {display_rank(row.job().state), distinction_of(row)};
}

void add_tasks(std::vector<uint32_t>& tasks, const Job& job) {
  if (is_het(job)) tasks.push_back(job.id - leader_of(job));
  if (!job.array) return;
  const std::vector<uint32_t> own = job.array->tasks.values();
  tasks.insert(tasks.end(), own.begin(), own.end());
}

Answer<std::string> ask_controller(Session& session, const JobSelector& job) {
  const Answer<Explanation> answer = session.ask<Explanation>(ExplainJob{job});
  if (answer) return answer->text;
  // It may have ended since it was listed.
  std::string ending;
  BH_TRY(visit_records(session, job, WithUse::kNo, [&](const JobRow& row) {
    if (ending.empty() && is_final(row.job().state)) ending = explain_ending(row);
  }));
  if (ending.empty()) return tl::unexpected(answer.error());
  return ending;
}

// As squeue would show them to the same reader.
std::string with_local_times(std::string text) {
  const size_t length = sentence_time(0).size();
  for (size_t end = text.find('Z', length - 1); end != text.npos; end = text.find('Z', end + 1)) {
    const size_t start = end + 1 - length;
    tm parts{};
    if (strptime(&text[start], kSentenceTimeFormat, &parts) == nullptr) continue;
    const UnixTime time = timegm(&parts);
    if (text.compare(start, length, sentence_time(time)) != 0) continue;
    text.replace(start, length, format_timestamp(time));
    --end;
  }
  return text;
}

}  // namespace

void JobStory::add(const JobRow& row) {
  const Job& job = row.job();
  const auto [entry, is_new] = fates_.try_emplace(kind_of(row));
  Fate& fate = entry->second;
  if (is_new)
    fate = {job.state, {}, selector_of(job), is_final(job.state) ? explain_ending(row) : ""};
  add_tasks(fate.tasks, job);
  task_count_ += tasks_in(job);
  has_components_ = is_het(job);
  if (job.attempt != 0) latest_attempts_[job.id] = job.attempt;
}

std::string JobStory::about_tasks(const Fate& fate) const {
  constexpr size_t kLongest = 60;
  const IndexSet tasks = IndexSet::of(fate.tasks);
  std::string list = tasks.to_string();
  if (list.size() > kLongest) list = list.substr(0, list.rfind(',', kLongest)) + ",...";
  return format("{} of {} {} {} ({}): ", tasks.size(), task_count_,
                has_components_ ? "components" : "tasks", state_name(fate.state), list);
}

// Of one job, a line for each attempt, the latest first. Of tasks, one for each fate.
Answer<JobStory::Lines> JobStory::tell_earlier(Session& session) const {
  Lines lines;
  if (latest_attempts_.empty()) return lines;
  Fates fates;
  const ListHistory listing{.filter = {.jobs = {selector_}}, .with_earlier_attempts = true};
  BH_TRY(session.for_each_page(listing, [&](const JobPage& page) {
    const RowContext context{page.cluster, page.now};
    for (const JobView& view : page.jobs) {
      const auto latest = latest_attempts_.find(view.job.id);
      if (latest == latest_attempts_.end() || view.job.attempt >= latest->second) continue;
      const JobRow row{&context, &view};
      if (task_count_ <= 1) {
        lines.push_back({view.job.state, explain_earlier_attempt(row), true});
        continue;
      }
      Fate& fate = fates[kind_of(row)];
      if (fate.ending.empty())
        fate = {.state = view.job.state, .ending = explain_earlier_attempt(row)};
      add_tasks(fate.tasks, view.job);
    }
  }));
  std::ranges::reverse(lines);
  for (const auto& [kind, fate] : fates)
    lines.push_back({fate.state, "Earlier, " + about_tasks(fate) + fate.ending, true});
  return lines;
}

Answer<JobStory::Lines> JobStory::tell(Session& session) const {
  Lines lines;
  for (const auto& [kind, fate] : fates_) {
    BH_LET(const std::string text,
           fate.ending.empty() ? ask_controller(session, fate.example) : fate.ending);
    lines.push_back({fate.state, task_count_ <= 1 ? text : about_tasks(fate) + text});
  }
  BH_LET(Lines earlier, tell_earlier(session));
  if (earlier.size() > kMostEarlierLines) {
    earlier.resize(kMostEarlierLines);
    earlier.push_back(
        {JobState::kRequeued,
         format("There were more attempts. 'sacct -D -j {}' lists them all.", to_string(selector_)),
         true});
  }
  lines.insert(lines.end(), earlier.begin(), earlier.end());
  return lines;
}

Result<std::vector<std::string>> explain_job(Session& session, const std::string& job) {
  BH_LET(const JobSelector selector, parse_one_job(job));
  JobStory story(selector);
  std::vector<std::string> notes;
  BH_TRY(as_result(visit_records(session, selector, WithUse::kNo, [&](const JobRow& row) {
    story.add(row);
    notes = row.spec().notes;
  })));
  BH_LET(const JobStory::Lines told, as_result(story.tell(session)));
  std::vector<std::string> lines;
  for (const JobStory::Line& line : told) lines.push_back(with_local_times(line.text));
  for (const std::string& note : notes) lines.push_back("Note: " + note);
  return lines;
}

}  // namespace bulkhead::api::inline views
