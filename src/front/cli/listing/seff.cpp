#include "api/views/job_use.h"
#include "api/views/selection.h"
#include "base/units.h"
#include "front/cli/commands.h"
#include "model/resizes.h"

namespace bulkhead::front::inline cli {
namespace {

constexpr CommandSyntax kSyntax = {
    .operands = "JOB",
    .summary = "Shows how much of its CPUs and memory a job used. \"bulkhead report\" says more.",
    .example = "seff 1234",
    .unsupported = "debug",
};

std::string size_text(double bytes) {
  constexpr std::string_view kUnits[] = {"KB", "MB", "GB", "TB", "PB"};
  if (bytes == 0) return "0.00 MB";
  size_t unit = 0;
  for (bytes /= 1024; bytes >= 1024 && unit + 1 < std::size(kUnits); bytes /= 1024) ++unit;
  return format("{:.2f} {}", bytes, kUnits[unit]);
}

std::string percent(api::Measured part, uint64_t whole) {
  if (!part) return "N/A";
  return format("{:.2f}%",
                whole != 0 ? 100.0 * static_cast<double>(*part) / static_cast<double>(whole) : 0.0);
}

std::string cpu_lines(const api::JobRow& row) {
  const api::Measured used_us = row.total_cpu_us();
  const int64_t held = row.elapsed() * row.cpu_count() + returned_cpu_seconds(row.job());
  return format(
      "CPU Utilized: {}\nCPU Efficiency: {} of {} core-walltime\nJob Wall-clock time: {}\n",
      used_us ? format_long_duration((*used_us + 500'000) / 1'000'000) : "N/A",
      percent(used_us, held * 1'000'000), format_long_duration(held),
      format_long_duration(row.elapsed()));
}

// Only the fullest node's peak is kept, so on several nodes the total is an estimate.
std::string memory_lines(const api::JobRow& row) {
  api::Measured used = api::peak_memory_bytes(row);
  if (used) *used *= row.node_count();
  const uint64_t held = total_memory_mb(*row.shares()) * kMebibyte;
  const bool per_cpu = row.request().memory_per_cpu_mb.has_value();
  const double each =
      static_cast<double>(held) / std::max(1U, per_cpu ? row.cpu_count() : row.node_count());
  return format("Memory Utilized: {}{}\nMemory Efficiency: {} of {} ({}/{})\n",
                used ? size_text(*used) : "N/A",
                used && row.node_count() > 1 ? " (estimated maximum)" : "",
                percent(held != 0 ? used : std::nullopt, held), size_text(held), size_text(each),
                per_cpu ? "core" : "node");
}

std::string summary(const api::JobRow& row) {
  const Job& job = row.job();
  const JobState state = row.recorded_state();
  std::string text = format("Job ID: {}\n", job.id);
  if (job.array) text += format("Array Job ID: {}\n", display_id(job));
  text += printable("Cluster: " + row.context->cluster) + '\n';
  text +=
      printable(format("User/Group: {}/{}", row.user(), api::cached_group_name(row.spec().gid))) +
      '\n';
  text += format("State: {}", state_name(state));
  if (is_final(state) && job.outcome) text += format(" (exit code {})", job.outcome->exit_code);
  text += row.cpu_count() == 1 ? "\nCores: 1\n"
                               : format("\nNodes: {}\nCores per node: {}\n", row.node_count(),
                                        row.cpu_count() / std::max(1U, row.node_count()));
  if (!job.run)
    return text + format("Efficiency not available for jobs in the {} state.\n", state_name(state));
  text += cpu_lines(row) + memory_lines(row);
  if (!is_final(state))
    text += format("WARNING: Efficiency statistics may be misleading for {} jobs.\n",
                   state_name(state));
  return text;
}

Result<> run_seff(const CommandLine& line) {
  BH_LET(const JobSelector job, api::parse_one_job(join(line.operands, " ")));
  api::Session session;
  // An array's id alone means the task that has that id.
  std::string text;
  BH_TRY(api::as_result(
      api::visit_records(session, job, api::WithUse::kYes, [&](const api::JobRow& row) {
        if (text.empty() || row.job().id == job.id) text = summary(row);
      })));
  return finish_with(text);
}

}  // namespace

constexpr Command kSeffCommand{"seff", &kSyntax, run_seff};

}  // namespace bulkhead::front::inline cli
