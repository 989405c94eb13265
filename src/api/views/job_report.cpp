#include "api/views/job_report.h"

#include "api/views/job_use.h"
#include "api/views/selection.h"
#include "model/het_job.h"

namespace bulkhead::api::inline views {
namespace {

void write_spread(Document& out, std::string_view path, const Spread& spread) {
  out.open_object(path);
  out.number("least", spread.count != 0 ? Measured(spread.least) : std::nullopt);
  out.number("mean", spread.count != 0 ? Measured(spread.mean()) : std::nullopt);
  out.number("most", spread.highest());
  out.close();
}

void write_summary(Document& out, const UseSummary& use) {
  for (const auto& [state, count] : use.states)
    out.number(format("states/{}", state_name(state)), count);
  write_spread(out, "memory/peak_bytes", use.peak_bytes);
  out.number("memory/requested_bytes", use.memory_bytes);
  out.real("memory/share", memory_share(use));
  write_spread(out, "time/seconds", use.seconds);
  out.number("time/limit_minutes", use.limit_minutes);
  out.real("time/share", time_share(use));
  write_spread(out, "cpu/microseconds", use.cpu_us);
  out.number("cpu/cpus", use.cpus);
  out.real("cpu/share", cpu_share(use));
  write_spread(out, "gpu/peak_bytes", use.gpu_peak_bytes);
  write_spread(out, "gpu/busy_microseconds", use.gpu_busy_us);
  out.number("gpu/gpus", use.gpus);
  out.real("gpu/share", gpu_share(use));
  out.number("suggested/memory_mb", use.suggested_memory_mb);
  out.number("suggested/minutes", use.suggested_minutes);
  out.texts("suggested/options", suggested_options(use));
}

void write_timeline(Document& out, const std::optional<UseTimeline>& timeline) {
  if (!timeline) return out.null("timeline");
  out.open_object("timeline");
  out.number("interval_ms", timeline->interval_ms);
  out.number("length_ms", timeline->length_ms);
  out.number("memory_limit_bytes", timeline->memory_limit_bytes);
  out.objects("points", timeline->points, [&](const UsePoint& point) {
    out.number("memory_bytes", point.memory_bytes);
    out.number("cache_bytes", point.cache_bytes);
    out.number("cpu_permille", point.cpu_permille);
    out.number("stall_permille", point.stall_permille);
    out.number("read_bytes_per_second", point.read_bytes_per_second);
    out.number("written_bytes_per_second", point.written_bytes_per_second);
    out.number("gpu_permille", point.gpu_permille);
    out.number("gpu_memory_bytes", point.gpu_memory_bytes);
  });
  out.close();
}

}  // namespace

std::vector<JobRow> JobReport::steps() const {
  std::vector<JobRow> rows;
  for (size_t i = 0; records == 1 && i < first.steps.size(); ++i)
    rows.push_back({&context, &first, &first.steps[i]});
  return rows;
}

Result<JobReport> read_job_report(Session& session, const std::string& job) {
  BH_LET(const JobSelector selector, parse_one_job(job));
  JobReport report{to_string(selector)};
  BH_TRY(as_result(visit_records(session, selector, WithUse::kYes, [&](const JobRow& row) {
    report.use.add(row);
    if (report.records++ != 0) return;
    report.first = *row.view;
    report.context = *row.context;
  })));
  const Job& record = report.first.job;
  if (report.records != 1 || !record.run) return report;
  Answer<UseTimeline> timeline =
      session.ask<UseTimeline>(Observation{ReadTimeline{record.id, record.attempt}});
  if (timeline) {
    report.timeline = std::move(*timeline);
  } else {
    report.timeline_error = failure_of(timeline.error()).value().message;
  }
  return report;
}

void write_job_report(Document& out, const JobReport& report) {
  out.text("job", report.job);
  out.text("name", report.first.job.spec->name);
  write_summary(out, report.use);
  out.objects("steps", report.steps(), [&](const JobRow& row) {
    out.text("step", step_name(*row.step));
    out.text("name", row.step->name);
    out.text("state", state_name(row.recorded_state()));
    out.number("seconds", row.elapsed());
    out.number("cpu_microseconds", row.total_cpu_us());
    out.number("peak_bytes", peak_memory_bytes(row));
  });
  write_timeline(out, report.timeline);
}

}  // namespace bulkhead::api::inline views
