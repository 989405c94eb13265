// bulkhead-controller STATE CONF: what "bulkhead controller" runs, once it has checked its options.
#include <cstdio>

#include "base/pid_file.h"
#include "base/resident.h"
#include "config/load.h"
#include "io/daemon.h"
#include "io/log.h"
#include "server/server.h"

namespace bulkhead {
namespace {

Result<> serve(const StatePaths& paths, const std::string& conf) {
  BH_LET(const Fd stop_signals, prepare_daemon("controller"));
  BH_LET(const LoadedConfig config, load_config(conf));
  BH_LET(const Fd lock, claim_pid_file(paths.controller_pid()));
  // Its libraries are large, and on the system's own disk.
  lock_program_pages(false);
  EventLoop loop;
  Server server(loop, config.cluster, paths);
  BH_TRY(server.start());
  Watch stop(loop, stop_signals.get());
  stop.when_readable([&] { loop.stop(); });
  log(Severity::kInfo, "serving cluster {} from {}", config.cluster.name, paths.root);
  announce_ready();
  loop.run();
  if (server.fatal_error()) return Failure(*server.fatal_error());
  return {};
}

}  // namespace
}  // namespace bulkhead

int main(int argc, char** argv) {
  if (argc != 3) {
    fputs("This program is started by 'bulkhead controller'.\n", stderr);
    return 2;
  }
  const auto outcome = bulkhead::serve({argv[1]}, argv[2]);
  return outcome ? 0 : bulkhead::announce_failure(outcome.error());
}
