#include "cli/listing/report.h"

#include <algorithm>
#include <optional>

#include "base/units.h"
#include "cli/console.h"
#include "cli/json/document.h"
#include "cli/listing/job_use.h"
#include "cli/listing/selection.h"
#include "cli/listing/use_summary.h"
#include "wire/state_paths.h"

namespace bulkhead {
namespace {

struct Report {
  std::string job;
  UseSummary use;
  uint64_t records = 0;
  JobView first;
  RowContext context;

  // An array's steps would be too many to read.
  std::vector<JobRow> steps() const {
    std::vector<JobRow> rows;
    for (size_t i = 0; records == 1 && i < first.steps.size(); ++i)
      rows.push_back({&context, &first, &first.steps[i]});
    return rows;
  }
};

std::string duration_text(uint64_t seconds) {
  return format_long_duration(static_cast<int64_t>(seconds));
}

std::string spread_text(const Spread& spread, std::string (*text_of)(uint64_t)) {
  if (spread.count == 0) return "unknown";
  if (text_of(spread.least) == text_of(spread.most)) return text_of(spread.most);
  return format("{} to {}, mean {}", text_of(spread.least), text_of(spread.most),
                text_of(spread.mean()));
}

std::optional<double> share_of(Measured used, Measured given) {
  if (!used || given.value_or(0) == 0) return std::nullopt;
  return static_cast<double>(*used) / static_cast<double>(*given);
}

std::optional<double> memory_share(const UseSummary& use) {
  return share_of(use.peak_bytes.highest(), use.memory_bytes);
}
std::optional<double> time_share(const UseSummary& use) {
  return share_of(use.seconds.highest(), uint64_t{use.limit_minutes.value_or(0)} * 60);
}
std::optional<double> cpu_share(const UseSummary& use) {
  return share_of(use.cpu_us.sum, use.held_cpu_seconds * 1'000'000);
}

std::optional<double> gpu_share(const UseSummary& use) {
  const uint64_t held_us = use.held_gpu_seconds * 1'000'000;
  return share_of(std::min(use.gpu_busy_us.sum, held_us), held_us);
}

std::string states_text(const UseSummary& use) {
  std::vector<std::string> items;
  for (const auto& [state, count] : use.states) {
    if (use.states.size() == 1 && count == 1) return std::string(state_name(state));
    items.push_back(format("{} {}", count, state_name(state)));
  }
  return join(items, ", ");
}

std::vector<std::string> suggestions(const UseSummary& use) {
  std::vector<std::string> options;
  if (use.suggested_memory_mb)
    options.push_back("--mem=" + format_megabytes(*use.suggested_memory_mb));
  if (use.suggested_minutes)
    options.push_back("--time=" + duration_text(uint64_t{*use.suggested_minutes} * 60));
  return options;
}

void print_use(const UseSummary& use) {
  const auto print_line = [](std::string_view what, const std::string& used,
                             const std::string& given, std::optional<double> share) {
    print(format("  {:<8}{} of {}{}\n", what, used, given,
                 share ? format(" ({:.0f}%)", *share * 100) : ""));
  };
  print_line("Memory", spread_text(use.peak_bytes, describe_bytes),
             use.memory_bytes ? describe_bytes(*use.memory_bytes) + " a node" : "no limit",
             memory_share(use));
  print_line("Time", spread_text(use.seconds, duration_text),
             use.limit_minutes ? long_limit_cell(*use.limit_minutes).text : "no limit",
             time_share(use));
  print_line("CPU", use.cpu_us.count != 0 ? format_cpu_time(use.cpu_us.sum) : "unknown",
             format("{} on {} CPU{}", duration_text(use.held_cpu_seconds), use.cpus,
                    use.cpus == 1 ? "" : "s"),
             cpu_share(use));
  if (use.gpus == 0) return;
  const std::optional<double> busy = gpu_share(use);
  print(format("  {:<8}{} on {} GPU{}, memory {}\n", "GPU",
               busy ? format("{:.0f}% busy", *busy * 100) : "use unknown", use.gpus,
               use.gpus == 1 ? "" : "s", spread_text(use.gpu_peak_bytes, describe_bytes)));
}

void print_steps(const std::vector<JobRow>& steps) {
  const auto print_line = [](const auto&... cells) {
    print(printable(format("  {:<7} {:<14} {:<13} {:>11} {:>11} {:>9}", cells...)) + '\n');
  };
  print("\n");
  print_line("Step", "Name", "State", "Time", "CPU", "Memory");
  for (const JobRow& row : steps) {
    const Measured cpu_us = row.total_cpu_us();
    const Measured peak = peak_memory_bytes(row);
    print_line(step_name(row.step->id), row.step->name, state_name(row.recorded_state()),
               format_long_duration(row.elapsed()), cpu_us ? format_cpu_time(*cpu_us) : "unknown",
               peak ? describe_bytes(*peak) : "unknown");
  }
}

void print_text(const Report& report) {
  const UseSummary& use = report.use;
  print(printable(
            format("Job {} ({}): {}", report.job, report.first.job.spec->name, states_text(use))) +
        '\n');
  if (use.seconds.count == 0) return print("It has not run, so it has used nothing.\n");
  print_use(use);
  if (const std::vector<JobRow> steps = report.steps(); steps.size() > 1) print_steps(steps);
  const std::vector<std::string> options = suggestions(use);
  print(options.empty()
            ? "\nNo suggestion: only a run to its end, or to a limit, shows what is enough.\n"
            : format("\nSuggested: {}\n", join(options, " ")));
}

void write_spread(Document& out, std::string_view path, const Spread& spread) {
  out.open_object(path);
  out.number("least", spread.count != 0 ? Measured(spread.least) : std::nullopt);
  out.number("mean", spread.count != 0 ? Measured(spread.mean()) : std::nullopt);
  out.number("most", spread.highest());
  out.close();
}

void print_json(const Report& report) {
  const UseSummary& use = report.use;
  Document out(Document::Syntax::kJson);
  out.text("job", report.job);
  out.text("name", report.first.job.spec->name);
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
  out.texts("suggested/options", suggestions(use));
  out.open_list("steps");
  for (const JobRow& row : report.steps()) {
    out.open_object();
    out.text("step", step_name(row.step->id));
    out.text("name", row.step->name);
    out.text("state", state_name(row.recorded_state()));
    out.number("seconds", row.elapsed());
    out.number("cpu_microseconds", row.total_cpu_us());
    out.number("peak_bytes", peak_memory_bytes(row));
    out.close();
  }
  out.close();
  out.close();
  print(out.take());
}

}  // namespace

Result<int> run_report(const std::string& state, const std::string& job, bool json) {
  BH_LET(const JobSelector selector, parse_one_job(job));
  Session session(state.empty() ? find_state_directory() : state);
  Report report{to_string(selector)};
  BH_TRY(for_each_record(session, selector, WithUse::kYes, [&](const JobRow& row) {
    report.use.add(row);
    if (report.records++ != 0) return;
    report.first = *row.view;
    report.context = *row.context;
  }));
  (json ? print_json : print_text)(report);
  return 0;
}

}  // namespace bulkhead
