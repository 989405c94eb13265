// `bulkhead simulate`: its options, and what it prints.
#include <CLI/CLI.hpp>
#include <cstdio>
#include <cstdlib>

#include "base/files.h"
#include "base/progress.h"
#include "base/text.h"
#include "base/units.h"
#include "config/load.h"
#include "control/accounts/flat_file.h"
#include "tools/sim/benchmarks.h"
#include "tools/sim/faults/faults.h"
#include "tools/sim/replay.h"

namespace bulkhead::tools::inline sim {
namespace {

constexpr int kUsageStatus = 2;

struct SimulateOptions {
  std::string swf;
  std::string sacct;
  std::string policy;
  std::string conf;
  std::string accounts;
  uint32_t cpus = 0;
  bool json = false;

  bool faults = false;
  uint64_t seed = 1;
  uint32_t seeds = 1;
  bool verbose = false;

  uint32_t masters_days = 0;
  uint32_t backlog_jobs = 0;
};

void print_line(std::string_view text, FILE* stream = stdout) {
  clear_progress();
  std::fputs((printable(text) + "\n").c_str(), stream);
}

void warn(std::string_view text) { print_line(format("bulkhead simulate: {}", text), stderr); }

Result<ClusterConfig> load_site(const std::string& path) {
  BH_LET(LoadedConfig loaded, load_config(path));
  if (loaded.cluster.nodes.empty()) return fail("{} has no nodes", path);
  size_t unsupported = 0;
  for (const KeyUse& key : loaded.keys) unsupported += key.support == KeySupport::kUnsupported;
  if (unsupported > 0) warn(format("{} keys are unsupported: see bulkhead check", unsupported));
  return std::move(loaded.cluster);
}

void print_figures(const ReplayFigures& figures, bool as_json) {
  size_t refused = 0;
  for (const auto& [reason, count] : figures.refusals) {
    warn(format("refused {} of the jobs: {}", count, reason));
    refused += count;
  }
  if (as_json) {
    return print_line(format(
        R"({{"jobs": {}, "mean_wait": {:.3f}, "longest_wait": {}, "mean_bounded_slowdown": {:.4f}, )"
        R"("utilisation": {:.6f}, "left_out": {}, "refused": {}, "preempted": {}, )"
        R"("never_started": {}}})",
        figures.jobs, figures.mean_wait, figures.longest_wait, figures.mean_bounded_slowdown,
        figures.utilisation, figures.left_out, refused, figures.preempted, figures.never_started));
  }
  const auto row = [](std::string_view name, const auto& value) {
    print_line(format("{:<24}{}", name, value));
  };
  const auto seconds = [](double time) {
    return format("{:.1f} s ({})", time, format_long_duration(static_cast<int64_t>(time)));
  };
  row("Jobs", figures.jobs);
  row("Mean wait", seconds(figures.mean_wait));
  row("Longest wait", seconds(static_cast<double>(figures.longest_wait)));
  row("Mean bounded slowdown", format("{:.2f}", figures.mean_bounded_slowdown));
  row("Utilisation", format("{:.2f}%", 100 * figures.utilisation));
  if (figures.left_out > 0) row("Left out", figures.left_out);
  if (refused > 0) row("Refused", refused);
  if (figures.preempted > 0) row("Ended by preemption", figures.preempted);
  if (figures.never_started > 0) row("Never started", figures.never_started);
}

Result<> replay_trace(const SimulateOptions& options) {
  ReplayOptions how;
  if (options.policy == "fcfs") how.policy = TracePolicy::kFcfs;
  if (options.policy == "easy") how.policy = TracePolicy::kEasy;
  if (options.policy == "predictive") how.policy = TracePolicy::kPredictive;
  if (!options.conf.empty()) {
    BH_LET(how.site, load_site(options.conf));
    if (options.accounts.empty() && how.site->enforcement.associations)
      warn("without --accounts, no association or QOS is enforced");
  }
  if (!options.accounts.empty()) {
    BH_LET(const std::string text, read_file(options.accounts));
    auto commands = control::read_flat_file(text, how.site->name);
    if (!commands) return fail("{}:{}", options.accounts, commands.error().message);
    how.accounts = {options.accounts, {"load", std::move(*commands)}};
  }
  BH_LET(Trace trace, options.swf.empty() ? read_sacct(options.sacct) : read_swf(options.swf));
  if (options.cpus != 0) trace.cpus = options.cpus;
  BH_LET(const ReplayFigures figures, replay(std::move(trace), std::move(how)));
  print_figures(figures, options.json);
  return figures.jobs > 0 ? Result<>() : fail("no job of the trace ran to its end");
}

Result<> run_seeds(const SimulateOptions& options) {
  FaultCounts counts;
  uint32_t failures = 0;
  uint32_t i = 0;
  const ProgressLine progress(
      [&] { return counted_progress(i, options.seeds, format("seeds, {} failed", failures)); });
  for (; i < options.seeds; ++i) {
    refresh_progress();
    FaultOptions run{.seed = options.seed + i};
    if (options.verbose) {
      run.log = [](std::string_view line) {
        print_line(line);
        std::fflush(stdout);  // the controller may be about to crash in earnest
      };
    }
    const std::string broken = simulate_faults(run, counts);
    if (broken.empty()) continue;
    warn(format("seed {}: {}", run.seed, broken));
    ++failures;
  }
  const std::pair<const char*, uint64_t> rows[] = {{"seeds", options.seeds},
                                                   {"failures", failures},
                                                   {"steps", counts.steps},
                                                   {"starts", counts.starts},
                                                   {"suspensions", counts.suspensions},
                                                   {"preemptions", counts.preemptions},
                                                   {"retries", counts.retries},
                                                   {"crashes", counts.crashes},
                                                   {"cuts", counts.cuts},
                                                   {"reboots", counts.reboots},
                                                   {"late_agents", counts.late_agents},
                                                   {"lost_keepers", counts.lost_keepers},
                                                   {"failed_launches", counts.failed_launches},
                                                   {"clock_steps", counts.clock_steps},
                                                   {"corrections", counts.corrections}};
  std::vector<std::string> items;
  for (const auto& [name, count] : rows) {
    items.push_back(options.json ? format("\"{}\": {}", name, count)
                                 : format("{} {}", name, count));
  }
  print_line(options.json ? "{" + join(items, ", ") + "}" : join(items, ", "));
  if (failures == 0) return {};
  return fail("an invariant was broken; --faults --seed N --verbose shows every step");
}

Result<Measurements> measure(const SimulateOptions& options) {
  if (options.masters_days > 0) {
    BH_LET(const ClusterConfig site, load_site(options.conf));
    return measure_masters(site, options.masters_days);
  }
  const char* parent = std::getenv("TMPDIR");
  std::string directory = format("{}/bulkhead-backlog.XXXXXX", parent ? parent : "/var/tmp");
  if (mkdtemp(directory.data()) == nullptr) return fail_errno("cannot make {}", directory);
  auto figures = measure_backlog(options.backlog_jobs, directory);
  BH_TRY(remove_tree(directory));
  return figures;
}

Result<> simulate(const SimulateOptions& options) {
  if (options.faults) return run_seeds(options);
  if (options.masters_days == 0 && options.backlog_jobs == 0) return replay_trace(options);
  BH_LET(const Measurements figures, measure(options));
  for (const Measurement& figure : figures) {
    const bool is_whole = figure.value == static_cast<double>(static_cast<int64_t>(figure.value));
    print_line(format("{} {:.{}f} {}", figure.name, figure.value, is_whole ? 0 : 2, figure.unit));
  }
  return {};
}

void describe_options(CLI::App& app, SimulateOptions& options) {
  const auto add_file = [](CLI::App& to, const char* name, std::string& path, const char* help) {
    const auto is_named = [](const std::string& text) { return text.empty() ? "no name" : ""; };
    return to.add_option(name, path, help)->type_name("FILE")->check(is_named);
  };
  const auto add_count = [](CLI::App& to, const char* name, uint32_t& count, uint32_t most,
                            const char* help) {
    return to.add_option(name, count, help)->type_name("N")->check(CLI::Range(1U, most));
  };

  CLI::App& work = *app.add_option_group("What to simulate")->require_option(1);
  add_file(work, "--swf", options.swf, "A trace in the Standard Workload Format, plain or gzip");
  add_file(work, "--sacct", options.sacct, "The output of sacct -aXP, with its header");
  auto* faults = work.add_flag("--faults", options.faults, "Crashes and lost messages, by seed");
  auto* masters = add_count(work, "--masters", options.masters_days, 36'500,
                            "Benchmark: N days of masters and workers");
  auto* backlog =
      add_count(work, "--backlog", options.backlog_jobs, 10'000'000, "Benchmark: N waiting jobs");

  auto* conf = add_file(app, "--conf", options.conf, "A slurm.conf (default: one pool of CPUs)");
  conf->excludes(faults, backlog);
  masters->needs(conf);
  add_file(app, "--accounts", options.accounts, "A file from sacctmgr dump")
      ->needs(conf)
      ->excludes(masters);
  app.add_option("--policy", options.policy, "Default: the configuration's own, or else easy")
      ->check(CLI::IsMember({"fcfs", "easy", "predictive"}))
      ->excludes(faults, masters, backlog);
  add_count(app, "--cpus", options.cpus, kMostTraceCpus, "The pool's size (default: the trace's)")
      ->excludes(conf, faults, backlog);
  app.add_flag("--json", options.json, "Print one JSON object")->excludes(masters, backlog);
  app.add_option("--seed", options.seed, "The first seed (default: 1)")
      ->type_name("N")
      ->check(CLI::NonNegativeNumber.description(""))
      ->needs(faults);
  add_count(app, "--seeds", options.seeds, 100'000'000, "How many seeds (default: 1)")
      ->needs(faults);
  app.add_flag("-v,--verbose", options.verbose, "Print every step")->needs(faults);
  app.footer("Example: bulkhead simulate --swf trace.swf.gz --policy predictive");
}

int run(int argc, char** argv) {
  CLI::App app("Run the real controller with virtual nodes and time", "bulkhead simulate");
  SimulateOptions options;
  describe_options(app, options);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kUsageStatus;
  }
  Result<> outcome = simulate(options);
  if (outcome && std::fflush(stdout) != 0) outcome = fail_errno("cannot write the result");
  if (outcome) return 0;
  warn(outcome.error().message);
  return 1;
}

}  // namespace
}  // namespace bulkhead::tools::inline sim

int main(int argc, char** argv) { return bulkhead::tools::run(argc, argv); }
