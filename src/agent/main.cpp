// bulkhead-agent STATE NODE: what "bulkhead agent" runs, once it has checked its options.
// bulkhead-agent --describe: this machine, as the rest of a NodeName line.
#include <unistd.h>

#include <cstdio>
#include <string_view>

#include "agent/agent.h"
#include "base/pid_file.h"
#include "base/signals.h"
#include "contain/host.h"
#include "io/daemon.h"

namespace bulkhead {
namespace {

[[noreturn]] void exit_with(const Result<>& outcome) {
  // Without destructors: a worker thread may be stuck on a dead file server or directory.
  _exit(outcome ? 0 : announce_failure(outcome.error()));
}

Result<> serve(const StatePaths& paths, const std::string& node) {
  BH_LET(const Fd stop_signals, prepare_daemon("agent-" + node));
  BH_LET(const Fd lock, claim_pid_file(paths.agent_pid(node)));
  shield_from_oom_killer();
  Topology topology = Topology::read();
  EventLoop loop;
  Agent agent(loop, paths, node, std::move(topology));
  BH_TRY(agent.start());
  Watch signals(loop, stop_signals.get());
  const Callback on_signal = [&] {
    const auto signal = take_signal(stop_signals.get());
    if (signal == kEndJobsSignal) {
      agent.leave();
    } else if (signal != SIGHUP) {
      return loop.stop();
    }
    signals.when_readable(on_signal);
  };
  signals.when_readable(on_signal);
  loop.run();
  exit_with(agent.shut_down());
}

}  // namespace
}  // namespace bulkhead

int main(int argc, char** argv) {
  if (argc == 2 && std::string_view(argv[1]) == "--describe") {
    return puts(bulkhead::describe_machine().c_str()) < 0 ? 1 : 0;
  }
  if (argc != 3) {
    fputs("This program is started by 'bulkhead agent'.\n", stderr);
    return 2;
  }
  bulkhead::exit_with(bulkhead::serve({argv[1]}, argv[2]));
}
