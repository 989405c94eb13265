#include "api/views/report.h"

#include <optional>

#include "api/views/job_use.h"
#include "api/views/timeline_chart.h"
#include "base/text.h"
#include "base/units.h"
#include "model/het_job.h"

namespace bulkhead::api::inline views {
namespace {

std::string spread_text(const Spread& spread, auto text_of) {
  if (spread.count == 0) return "unknown";
  if (text_of(spread.least) == text_of(spread.most)) return text_of(spread.most);
  return format("{} to {}, mean {}", text_of(spread.least), text_of(spread.most),
                text_of(spread.mean()));
}

std::string states_text(const UseSummary& use) {
  std::vector<std::string> items;
  for (const auto& [state, count] : use.states) {
    if (use.states.size() == 1 && count == 1) return std::string(state_name(state));
    items.push_back(format("{} {}", count, state_name(state)));
  }
  return join(items, ", ");
}

void add_use(TextLines& lines, const UseSummary& use) {
  const auto add_line = [&](std::string_view what, const std::string& used,
                            const std::string& given, std::optional<double> share) {
    lines.push_back({{format("  {:<8}{} of {}{}", what, used, given,
                             share ? format(" ({:.0f}%)", *share * 100) : "")}});
  };
  add_line("Memory", spread_text(use.peak_bytes, describe_bytes),
           use.memory_bytes ? describe_bytes(*use.memory_bytes) + " a node" : "no limit",
           memory_share(use));
  add_line("Time", spread_text(use.seconds, format_long_duration),
           use.limit_minutes ? long_limit_cell(*use.limit_minutes).text : "no limit",
           time_share(use));
  add_line("CPU", use.cpu_us.count != 0 ? format_cpu_time(use.cpu_us.sum) : "unknown",
           format("{} on {} CPU{}", format_long_duration(use.held_cpu_seconds), use.cpus,
                  use.cpus == 1 ? "" : "s"),
           cpu_share(use));
  if (use.gpus == 0) return;
  const std::optional<double> busy = gpu_share(use);
  lines.push_back(
      {{format("  {:<8}{} on {} GPU{}, memory {}", "GPU",
               busy ? format("{:.0f}% busy", *busy * 100) : "use unknown", use.gpus,
               use.gpus == 1 ? "" : "s", spread_text(use.gpu_peak_bytes, describe_bytes))}});
}

void add_steps(TextLines& lines, const std::vector<JobRow>& steps) {
  const auto add_line = [&](const auto&... cells) {
    lines.push_back({{format("  {:<7} {:<14} {:<13} {:>11} {:>11} {:>9}", cells...)}});
  };
  lines.emplace_back();
  add_line("Step", "Name", "State", "Time", "CPU", "Memory");
  for (const JobRow& row : steps) {
    const Measured cpu_us = row.total_cpu_us();
    const Measured peak = peak_memory_bytes(row);
    add_line(step_name(*row.step), row.step->name, state_name(row.recorded_state()),
             format_long_duration(row.elapsed()), cpu_us ? format_cpu_time(*cpu_us) : "unknown",
             peak ? describe_bytes(*peak) : "unknown");
  }
}

TextLines timeline_lines(const JobReport& report, const Look& look) {
  const auto remark = [](const std::string& text) { return TextLines{{{"  " + text}}}; };
  const Job& job = report.first.job;
  if (report.records > 1) {
    const std::string task = job.run ? display_id(job) : format("{}_TASK", order_of(job));
    return remark("Each task has a timeline of its own: bulkhead report " + task);
  }
  if (!report.timeline) return remark("No timeline: " + report.timeline_error);
  if (report.timeline->points.size() >= kFewestDrawnPoints)
    return draw_timeline(*report.timeline, report.use.cpus, report.use.gpus, look);
  // A longer job has lost its node, or was imported.
  constexpr uint64_t kLongestUnrecordedSeconds = 10;
  if (report.timeline->points.empty() && report.use.seconds.most > kLongestUnrecordedSeconds)
    return remark("No timeline was recorded.");
  return remark(is_final(job.state) ? "No timeline: the run was too short for one."
                                    : "No timeline yet: the run is too short for one.");
}

}  // namespace

TextLines report_lines(const JobReport& report, const Look& look) {
  const UseSummary& use = report.use;
  TextLines lines{
      {{format("Job {} ({}): {}", report.job, report.first.job.spec->name, states_text(use)),
        Tone::kStrong}}};
  if (use.seconds.count == 0) {
    lines.push_back({{"It has not run, so it has used nothing."}});
    return lines;
  }
  add_use(lines, use);
  lines.emplace_back();
  for (TextLine& line : timeline_lines(report, look)) lines.push_back(std::move(line));
  if (const std::vector<JobRow> steps = report.steps(); steps.size() > 1) add_steps(lines, steps);
  const std::vector<std::string> options = suggested_options(use);
  lines.emplace_back();
  lines.push_back(
      {{options.empty()
            ? "No suggestion: only a run to its end, or to a limit, shows what is enough."
            : format("Suggested{}: {}", use.has_ended() ? "" : " so far", join(options, " "))}});
  return lines;
}

}  // namespace bulkhead::api::inline views
