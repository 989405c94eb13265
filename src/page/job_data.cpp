#include <algorithm>
#include <utility>
#include <vector>

#include "base/result.h"
#include "cli/listing/job_report.h"
#include "cli/listing/selection.h"
#include "cli/listing/why.h"
#include "page/job_search.h"
#include "page/page_data.h"

namespace bulkhead {
namespace {

constexpr size_t kMostStepsShown = 200;
constexpr size_t kMostNodesLinked = 16;
constexpr size_t kLongestShownCommand = 4096;
constexpr uint32_t kLatestAttempt = UINT32_MAX;

// The last attempts of all that a selector names.
struct Records {
  RowContext context;
  JobView first;
  UseSummary use;
  JobList tasks;
};

Answer<JobSelector> read_selector(const std::string& job) {
  Result<JobSelector> selector = parse_one_job(job);
  if (!selector) return refuse(selector.error().message);
  return std::move(*selector);
}

Answer<Records> read_records(Session& session, const JobSelector& selector) {
  Records records;
  const ListHistory listing{.filter = {.jobs = {selector}}, .with_steps = true};
  BH_TRY(session.for_each_page(listing, [&](JobPage& page) {
    records.context = {page.cluster, page.now};
    records.tasks.now = page.now;
    records.tasks.is_cut = records.tasks.bytes() > kLargestList;
    for (JobView& view : page.jobs) {
      records.use.add({&records.context, &view});
      if (!records.tasks.is_cut) records.tasks.add(view);
      if (records.tasks.lines.size() == 1) records.first = std::move(view);
    }
  }));
  if (!records.tasks.lines.empty()) return records;
  return refuse(format("Job {} not found.", to_string(selector)), "", RefusalKind::kUnknownJob);
}

Answer<std::vector<JobView>> read_attempts(Session& session, const JobView& latest) {
  if (latest.job.attempt == 0) return std::vector{latest};
  std::vector<JobView> attempts;
  const ListHistory listing{.filter = {.jobs = {selector_of(latest.job)}},
                            .with_steps = true,
                            .with_earlier_attempts = true};
  BH_TRY(session.for_each_page(listing, [&](JobPage& page) {
    for (JobView& view : page.jobs) {
      if (view.job.id == latest.job.id) attempts.push_back(std::move(view));
    }
  }));
  return attempts;
}

// Empty if the job has ended since it was read.
std::string explain_live(Session& session, const JobSelector& selector) {
  const Answer<Explanation> answer = session.ask<Explanation>(ExplainJob{selector});
  return answer ? answer->text : "";
}

void write_request(Document& out, const JobRow& row) {
  const JobSpec& spec = row.spec();
  out.text("cluster", row.context->cluster);
  out.number("now", row.context->now);
  out.text("user", row.user());
  out.text("account", spec.account);
  out.text("qos", spec.qos);
  out.text("partition", partition_of(row.job()));
  out.text("comment", spec.comment);
  out.text("directory", spec.work_dir);
  out.text("command", std::string_view(spec.submit_line).substr(0, kLongestShownCommand));
  out.text("dependencies", row.dependencies());
  out.number("submit_time", row.job().submit_time);
  out.texts("notes", spec.notes);
}

void write_report(Document& out, const JobReport& report) {
  out.open_object("report");
  write_job_report(out, report);
  out.close();
}

void write_run(Document& out, const Run& run) {
  out.open_object("run");
  out.number("start_time", run.start_time);
  out.text("node_list", run.node_list);
  out.texts("nodes", run.shares.size() <= kMostNodesLinked ? node_names(run.shares)
                                                           : std::vector<std::string>());
  out.texts("guarantees", run.guarantees);
  out.texts("warnings", run.warnings);
  out.open_list("leftovers");
  for (const Leftover& leftover : run.leftovers) {
    out.open_object();
    out.text("kind", leftover.kind);
    out.number("count", leftover.count);
    out.number("bytes", leftover.bytes);
    out.text("examples", leftover.examples);
    out.close();
  }
  out.close();
  out.close();
}

JobReport report_on(Session& session, const JobRow& row) {
  const Job& job = row.job();
  JobReport report{
      .job = display_id(job), .records = 1, .first = *row.view, .context = *row.context};
  report.use.add(row);
  if (report.first.steps.size() > kMostStepsShown) report.first.steps.resize(kMostStepsShown);
  if (!job.run) return report;
  // The rest of the page is worth having when a node does not answer.
  auto timeline = session.ask<UseTimeline>(Observation{ReadTimeline{job.id, job.attempt}});
  if (timeline) {
    report.timeline = std::move(*timeline);
  } else {
    report.timeline_error = timeline.error().message;
  }
  return report;
}

void write_attempt(Document& out, Session& session, const JobRow& row) {
  const Job& job = row.job();
  const bool has_ended = is_final(job.state);
  write_request(out, row);
  out.number("attempt", job.attempt);
  if (job.array) out.number("array", job.array->id);
  out.text("state", state_name(job.state));
  out.flag("has_ended", has_ended);
  out.text("sentence", has_ended ? explain_ending(row) : explain_live(session, selector_of(job)));
  if (has_ended) {
    out.number("end_time", job.end_time);
    out.text("cause", job.outcome ? job.outcome->cause : "");
    out.text("exit", row.exit_code());
  }
  const JobReport report = report_on(session, row);
  write_report(out, report);
  out.text("timeline_error", report.timeline_error);
  out.number("step_count", row.view->steps.size());
  if (job.run) write_run(out, *job.run);
}

void write_array(Document& out, Session& session, const JobSelector& selector,
                 const Records& records, const JobSearch& search) {
  const auto& states = records.use.states;
  write_request(out, {&records.context, &records.first});
  out.flag("has_ended", std::all_of(states.begin(), states.end(),
                                    [](const auto& entry) { return is_final(entry.first); }));
  out.text("sentence", states.contains(JobState::kPending) ? explain_live(session, selector) : "");
  write_report(out, {.job = to_string(selector), .use = records.use, .first = records.first});
  out.open_object("tasks");
  write_found_jobs(out, records.tasks, search);
  out.close();
}

}  // namespace

Answer<std::string> job_data(Session& session, const std::string& job, PageQuery query) {
  BH_LET(const JobSelector selector, read_selector(job));
  BH_LET(const uint32_t attempt, query.take_number("attempt", kLatestAttempt, 0, INT32_MAX));
  BH_LET(const JobSearch search, take_job_search(query, "id"));
  BH_TRY(query.refuse_the_rest());
  BH_LET(const Records records, read_records(session, selector));
  const JobView& first = records.first;
  Document out(Document::Syntax::kJson);
  const bool is_array = selector.tasks ? selector.tasks->size() > 1
                                       : first.job.array && first.job.array->id == selector.id;
  if (is_array) {
    if (attempt != kLatestAttempt) return refuse("An array has no attempts, but its tasks have");
    write_array(out, session, selector, records, search);
    return finished(out);
  }
  BH_LET(const std::vector<JobView> attempts, read_attempts(session, first));
  const auto chosen = std::find_if(attempts.rbegin(), attempts.rend(), [&](const JobView& view) {
    return attempt == kLatestAttempt || view.job.attempt == attempt;
  });
  if (chosen == attempts.rend())
    return refuse(format("Job {} has no attempt {}.", job, attempt), "", RefusalKind::kUnknownJob);
  write_attempt(out, session, {&records.context, &*chosen});
  out.open_list("attempts");
  for (const JobView& view : attempts) {
    out.open_object();
    out.number("attempt", view.job.attempt);
    out.text("state", state_name(view.job.state));
    out.close();
  }
  out.close();
  return finished(out);
}

Answer<std::string> why_data(Session& session, const std::string& job) {
  BH_LET(const JobSelector selector, read_selector(job));
  BH_LET(const Explanation explanation, session.ask<Explanation>(ExplainJob{selector}));
  Document out(Document::Syntax::kJson);
  out.text("sentence", explanation.text);
  return finished(out);
}

}  // namespace bulkhead
