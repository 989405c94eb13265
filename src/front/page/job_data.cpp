#include <algorithm>
#include <utility>
#include <vector>

#include "api/views/ending_text.h"
#include "api/views/job_report.h"
#include "api/views/job_use.h"
#include "api/views/selection.h"
#include "api/views/why.h"
#include "base/hostlist.h"
#include "base/result.h"
#include "front/page/job_search.h"
#include "front/page/page_data.h"
#include "model/file_pattern.h"

namespace bulkhead::front::inline page {
namespace {

constexpr size_t kMostStepsShown = 200;
constexpr size_t kMostNodesLinked = 16;
constexpr uint32_t kLatestAttempt = UINT32_MAX;

// The last attempts of all that a selector names.
struct Records {
  api::RowContext context;
  JobView first;
  api::UseSummary use;
  JobList tasks;
  api::JobStory story;
};

api::Answer<JobSelector> read_selector(const std::string& job) {
  Result<JobSelector> selector = api::parse_one_job(job);
  if (!selector) return refuse(selector.error().message);
  return std::move(*selector);
}

// With `only`, just the record of that id.
api::Answer<Records> read_records(api::Session& session, const JobSelector& selector,
                                  JobId only = 0) {
  Records records{.story = api::JobStory(selector)};
  BH_TRY(api::visit_records(session, selector, api::WithUse::kSampled, [&](const api::JobRow& row) {
    if (only != 0 && row.job().id != only) return;
    if (records.tasks.lines.empty()) records.first = *row.view;
    records.context = *row.context;
    records.use.add(row);
    records.story.add(row);
    records.tasks.now = row.context->now;
    records.tasks.is_cut = records.tasks.bytes() > kLargestList;
    if (!records.tasks.is_cut) records.tasks.add(*row.view);
  }));
  if (!records.tasks.lines.empty()) return records;
  return refuse(format("Job {} not found.", to_string(selector)), "", RefusalKind::kUnknownJob);
}

api::Answer<std::vector<JobView>> read_attempts(api::Session& session, const JobView& latest) {
  std::vector<JobView> attempts;
  const ListHistory listing{.filter = {.jobs = {api::selector_of(latest.job)}},
                            .with_steps = true,
                            .with_earlier_attempts = true};
  if (latest.job.attempt != 0) {
    BH_TRY(session.for_each_page(listing, [&](JobPage& page) {
      for (JobView& view : page.jobs) {
        if (view.job.id == latest.job.id && view.job.attempt < latest.job.attempt)
          attempts.push_back(std::move(view));
      }
    }));
  }
  attempts.push_back(latest);
  return attempts;
}

// The pattern's letters that stand for something not yet known, or not the same for all.
std::string open_letters(const Job& job, bool for_all_tasks) {
  std::string letters = job.spec->kind == JobKind::kBatch ? "" : "stnNJ";
  if (for_all_tasks || tasks_in(job) > 1) return letters + "abjJNr";
  if (!job.run) letters += job.array ? "jJN" : "N";
  return letters;
}

// A file's path, in which `open` letters stay as they were written.
std::string path_of(std::string_view pattern, const Job& job, std::string_view open) {
  const bool is_literal = pattern.find('\\') != pattern.npos;
  std::string guarded(pattern);
  for (size_t at = guarded.find('%'); !is_literal && at != guarded.npos;) {
    size_t letter = guarded.find_first_not_of("0123456789", at + 1);
    if (letter == guarded.npos) break;
    if (open.find(guarded[letter]) != open.npos) {
      guarded.insert(at, "%");
      ++letter;
    }
    at = guarded.find('%', letter + 1);
  }
  PatternPlace place;
  if (job.run && !shares_of(job).empty()) place.node = batch_share_of(job).node;
  return expand_file_pattern(guarded, job.spec->work_dir, job, place);
}

void write_files(api::Document& out, const Job& job, bool for_all_tasks) {
  const Streams& streams = job.spec->streams;
  const std::string open = open_letters(job, for_all_tasks);
  // Others print to their terminal, or were imported without their files' names.
  const bool has_script = !job.spec->script_digest.empty();
  const std::string_view output = has_script ? output_pattern(job) : streams.output;
  const auto write = [&](std::string_view name, std::string_view pattern) {
    out.text(name, pattern.empty() ? "" : path_of(pattern, job, open));
  };
  out.open_object("files");
  write("input", streams.input);
  write("output", output);
  write("error", streams.error.empty() ? output : streams.error);
  out.close();
}

void write_resources(api::Document& out, const api::JobRow& row) {
  const JobSpec& spec = row.spec();
  const Resources& request = row.request();
  const auto if_given = [&](std::string_view name, int64_t value) {
    if (value != 0) out.number(name, value);
  };
  out.open_object("request");
  out.number("nodes", least_nodes(request));
  if_given("most_nodes", request.max_nodes);
  out.number("tasks", least_tasks(request));
  out.number("cpus", least_cpus(request));
  out.flag("is_exclusive", request.exclusive);
  out.number("node_mb", request.memory_per_node_mb);
  out.number("cpu_mb", request.memory_per_cpu_mb);
  if_given("gpu_mb", request.memory_per_gpu_mb);
  if_given("tmp_mb", request.tmp_disk_mb);
  if_given("gpus", request.gpus);
  if_given("gpus_per_task", request.gpus_per_task);
  out.text("gres", to_string(request.gres));
  out.text("licenses", to_string(request.licenses));
  out.text("constraint", request.constraint);
  out.text("required_nodes", fold_hostlist(request.required_nodes));
  out.text("excluded_nodes", fold_hostlist(request.excluded_nodes));
  out.text("reservation", spec.reservation);
  if (row.time_limit() != kNoTimeLimit) out.number("limit_minutes", row.time_limit());
  if_given("least_minutes", spec.least_minutes);
  if_given("begin_time", row.job().run ? 0 : spec.begin_time);
  if_given("deadline", spec.deadline);
  out.close();
}

// What the job was submitted with. With `for_all_tasks` the row stands for its array.
void write_request(api::Document& out, const api::JobRow& row, bool for_all_tasks) {
  const JobSpec& spec = row.spec();
  out.text("cluster", row.context->cluster);
  out.number("now", row.context->now);
  out.text("user", row.user());
  out.text("account", spec.account);
  out.text("qos", spec.qos);
  out.text("partition", partition_of(row.job()));
  out.text("comment", spec.comment);
  out.text("directory", spec.work_dir);
  out.text("command", api::text_or(spec.quoted_submit_line, spec.submit_line));
  out.text("dependencies", row.dependencies());
  out.number("submit_time", row.job().submit_time);
  out.texts("notes", spec.notes);
  write_files(out, row.job(), for_all_tasks);
  write_resources(out, row);
}

// The lines of `bulkhead why`. `sentence` is the first of them.
void write_story(api::Document& out, const api::JobStory::Lines& lines) {
  out.text("sentence", lines.front().text);
  out.objects("story", lines, [&](const api::JobStory::Line& line) {
    out.text("state", state_name(line.state));
    out.text("text", line.text);
    out.flag("is_earlier", line.is_earlier);
  });
}

void write_run(api::Document& out, const Run& run) {
  out.open_object("run");
  out.number("start_time", run.start_time);
  out.text("node_list", run.allocation.node_list);
  out.texts("nodes", run.allocation.shares.size() <= kMostNodesLinked
                         ? node_names(run.allocation.shares)
                         : std::vector<std::string>());
  out.texts("guarantees", run.guarantees);
  out.texts("warnings", run.warnings);
  out.objects("leftovers", run.leftovers, [&](const Leftover& leftover) {
    out.text("kind", word_for(leftover.kind));
    out.number("count", leftover.count);
    out.number("bytes", leftover.bytes);
    out.text("examples", leftover.examples);
  });
  out.close();
}

api::JobReport report_on(api::Session& session, const api::JobRow& row) {
  const Job& job = row.job();
  api::JobReport report{
      .job = display_id(job), .records = 1, .first = *row.view, .context = *row.context};
  report.use.add(row);
  if (report.first.steps.size() > kMostStepsShown) report.first.steps.resize(kMostStepsShown);
  if (!job.run) return report;
  // The rest of the page is worth having when a node does not answer.
  auto timeline = session.ask<UseTimeline>(Observation{ReadTimeline{job.id, job.attempt}});
  if (timeline) {
    report.timeline = std::move(*timeline);
  } else {
    report.timeline_error = timeline.error().message.text;
  }
  return report;
}

void write_attempt(api::Document& out, api::Session& session, const api::JobRow& row) {
  const Job& job = row.job();
  const bool has_ended = is_final(job.state);
  write_request(out, row, false);
  out.number("attempt", job.attempt);
  if (job.array) out.number("array", job.array->id);
  out.text("state", state_name(job.state));
  out.flag("has_ended", has_ended);
  if (has_ended) {
    out.number("end_time", job.end_time);
    out.text("cause", job.outcome ? word_for(job.outcome->cause) : "");
    out.text("exit", row.exit_code());
  }
  const api::JobReport report = report_on(session, row);
  out.object("report", [&] { api::write_job_report(out, report); });
  out.text("timeline_error", report.timeline_error);
  out.number("step_count", row.view->steps.size());
  if (job.run) write_run(out, *job.run);
}

void write_array(api::Document& out, const JobSelector& selector, const Records& records,
                 const JobSearch& search) {
  write_request(out, {&records.context, &records.first}, true);
  out.flag("has_ended", records.use.has_ended());
  const api::JobReport report{
      .job = to_string(selector), .use = records.use, .first = records.first};
  out.object("report", [&] { api::write_job_report(out, report); });
  out.object("tasks", [&] { write_found_jobs(out, records.tasks, search); });
}

}  // namespace

api::Answer<std::string> job_data(api::Session& session, const std::string& job, PageQuery query) {
  BH_LET(const JobSelector selector, read_selector(job));
  BH_LET(const uint32_t attempt, query.take_number("attempt", kLatestAttempt, 0, INT32_MAX));
  BH_LET(const JobSearch search, take_job_search(query, "id"));
  BH_TRY(query.refuse_the_rest());
  // Only jobs have attempts, so with one an array's id means the task that has that id.
  const bool names_attempt = attempt != kLatestAttempt;
  BH_LET(const Records records,
         read_records(session, selector, names_attempt && !selector.tasks ? selector.id : 0));
  BH_LET(const api::JobStory::Lines story, records.story.tell(session));
  const JobView& first = records.first;
  api::Document out(api::Document::Syntax::kJson);
  const bool is_array =
      selector.tasks ? selector.tasks->size() > 1
                     : first.job.array && first.job.array->id == selector.id && !names_attempt;
  if (is_array) {
    if (names_attempt) return refuse("An array has no attempts, but its tasks have");
    write_array(out, selector, records, search);
    write_story(out, story);
    return out.finish();
  }
  BH_LET(const std::vector<JobView> attempts, read_attempts(session, first));
  const auto chosen = std::find_if(attempts.rbegin(), attempts.rend(), [&](const JobView& view) {
    return !names_attempt || view.job.attempt == attempt;
  });
  if (chosen == attempts.rend())
    return refuse(format("Job {} has no attempt {}.", job, attempt), "", RefusalKind::kUnknownJob);
  const api::JobRow row{&records.context, &*chosen};
  write_attempt(out, session, row);
  write_story(out,
              chosen == attempts.rbegin()
                  ? story
                  : api::JobStory::Lines{{row.job().state, api::explain_earlier_attempt(row)}});
  out.objects("attempts", attempts, [&](const JobView& view) {
    out.number("attempt", view.job.attempt);
    out.text("state", state_name(view.job.state));
  });
  return out.finish();
}

api::Answer<std::string> why_data(api::Session& session, const std::string& job) {
  BH_LET(const JobSelector selector, read_selector(job));
  api::JobStory story(selector);
  BH_TRY(api::visit_records(session, selector, api::WithUse::kNo,
                            [&](const api::JobRow& row) { story.add(row); }));
  BH_LET(const api::JobStory::Lines lines, story.tell(session));
  api::Document out(api::Document::Syntax::kJson);
  write_story(out, lines);
  return out.finish();
}

}  // namespace bulkhead::front::inline page
