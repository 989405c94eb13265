// `bulkhead simulate`: its options.
#include <CLI/CLI.hpp>
#include <cstdio>

#include "base/text.h"
#include "tools/sim/commands.h"
#include "tools/sim/trace.h"

namespace bulkhead::tools::inline sim {
namespace {

constexpr int kUsageStatus = 2;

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
  std::fprintf(stderr, "bulkhead simulate: %s\n", printable(outcome.error().message).c_str());
  return 1;
}

}  // namespace
}  // namespace bulkhead::tools::inline sim

int main(int argc, char** argv) { return bulkhead::tools::run(argc, argv); }
