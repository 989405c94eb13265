// `bulkhead top`: its options.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <clocale>

#include "base/fd.h"
#include "front/console/console.h"
#include "front/top/top.h"
#include "wire/state_paths.h"

int main(int argc, char** argv) {
  using namespace bulkhead;
  using namespace bulkhead::front;
  ensure_standard_streams();
  std::setlocale(LC_CTYPE, "");
  const std::vector<std::string> orders{"nearest", "memory", "time", "stall", "cpu"};  // JobOrder
  std::string order = orders.front();
  TopOptions options;
  CLI::App app("Watch the nodes, the queue and the jobs nearest their limits", "bulkhead top");
  app.add_option("--sort", order, "The order of running jobs (default: nearest)")
      ->check(CLI::IsMember(orders));
  app.add_flag("--me", options.own_only, "Only your own jobs");
  app.add_option("-i,--interval", options.interval_seconds, "Between looks (default: 2)")
      ->type_name("SECONDS");
  app.add_flag("--once", options.once, "Print one snapshot and exit, as in a pipe");
  app.add_option("--rows", options.rows, "Of each table in a snapshot (default: 20)")
      ->type_name("N")
      ->check(CLI::Range(1U, 1'000'000U).description(""));
  app.add_option("--state", options.state, "The cluster's state directory")->type_name("DIR");
  app.footer("Example: bulkhead top --me --sort memory");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (!(options.interval_seconds >= 0.1 && options.interval_seconds <= 3600)) {
    print_error("--interval takes from 0.1 to 3600 seconds");
    return 2;
  }
  options.order = JobOrder(std::find(orders.begin(), orders.end(), order) - orders.begin());
  if (options.state.empty()) options.state = find_state_directory();
  const Result<> outcome = run_top(options);
  if (!outcome) print_error("{}", outcome.error().message);
  return outcome ? 0 : 1;
}
