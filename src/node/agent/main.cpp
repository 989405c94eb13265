// bulkhead-agent STATE NAME [KEY=VALUE...]: what "bulkhead agent" runs, once it has checked its
// options. bulkhead-agent --describe: this machine, as the rest of a NodeName line.
#include <unistd.h>

#include <cstdio>
#include <string_view>

#include "base/run_program.h"
#include "base/service_manager.h"
#include "io/daemon.h"
#include "io/log.h"
#include "node/agent/agent.h"
#include "node/agent/host_files.h"
#include "node/contain/host.h"
#include "node/hardware/topology.h"
#include "wire/bulk_heap.h"

namespace bulkhead::node::inline agent {
namespace {

[[noreturn]] void exit_with(const Result<>& outcome) {
  // Without destructors: a worker thread may be stuck on a dead file server or directory.
  _exit(outcome ? 0 : announce_failure(outcome.error()));
}

Hardware own_hardware() { return read_hardware(allowed_cpus(), cpu_time_within(Cgroup::own())); }

Result<> start_anew(AgentOptions options, const std::string& name) {
  log(Severity::kInfo, "this host is the node {}", name);
  give_up_agent_name({options.state}, options.name);
  options.name = name;
  return Failure(replace_process(agent_command(options)));
}

Result<> serve(const AgentOptions& options) {
  BH_LET(const Fd stop_signals, prepare_daemon("agent-" + options.name));
  const Result<Fd> lock = claim_agent_name(options);
  if (!lock) return options.is_companion ? Result<>() : Failure(lock.error());
  shield_from_oom_killer();
  Hardware hardware = own_hardware();
  EventLoop loop;
  Agent agent(loop, options, std::move(hardware));
  if (const Result<> started = agent.start(); !started) exit_with(started);
  // A host must boot while the controller's is down.
  tell_service_manager_ready();
  Watch signals(loop, stop_signals.get());
  const Callback on_signal = [&] {
    // An agent's configuration is the controller's, so it has none to read again.
    const DaemonOrder order = take_daemon_order(stop_signals.get());
    if (order == DaemonOrder::kStop) return loop.stop();
    if (order == DaemonOrder::kEndJobs) agent.leave();
    signals.when_readable(on_signal);
  };
  signals.when_readable(on_signal);
  loop.run();
  if (!agent.true_name().empty()) exit_with(start_anew(options, agent.true_name()));
  exit_with(agent.shut_down());
}

}  // namespace
}  // namespace bulkhead::node::inline agent

int main(int argc, char** argv) {
  if (argc == 2 && std::string_view(argv[1]) == "--describe") {
    const uint64_t memory = bulkhead::node::read_memory_within(bulkhead::node::Cgroup::own()).total;
    return puts(bulkhead::node::describe_machine(bulkhead::node::own_hardware(), memory).c_str()) <
                   0
               ? 1
               : 0;
  }
  const auto options = bulkhead::parse_agent_arguments({argv + 1, argv + argc});
  if (!options) {
    fputs("This program is started by 'bulkhead agent'.\n", stderr);
    return 2;
  }
  bulkhead::keep_heap_for_pages();
  bulkhead::node::exit_with(bulkhead::node::serve(*options));
}
