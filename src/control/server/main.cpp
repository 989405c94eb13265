// What "bulkhead controller", "purge", "restore", "copy-store" and "accept-loss" run, once they
// have checked their options:
//   bulkhead-controller STATE CONF [WAIVED_KEY...]
//   bulkhead-controller --purge STATE CONF UNIX_TIME ARCHIVE
//   bulkhead-controller --copy STATE CONF FILE
//   bulkhead-controller --accept STATE CONF
#include <malloc.h>
#include <unistd.h>

#include <cstdio>

#include "base/pid_file.h"
#include "base/resident.h"
#include "base/text.h"
#include "control/server/offline_store.h"
#include "control/server/server.h"
#include "io/daemon.h"
#include "wire/bulk_heap.h"

namespace bulkhead::control::inline server {
namespace {

constexpr unsigned kStopSeconds = 20;
constexpr unsigned kStepDownSeconds = 120;

// Otherwise each thread keeps a heap of its own at its highest mark, and large buffers move into
// the heap once the first has been freed.
void keep_the_heap_small() {
  mallopt(M_ARENA_MAX, 1);
  keep_heap_for_pages();
}

// Succeeds if it was ended by a signal.
Result<> serve_one_term(const StatePaths& paths, const ConfigSource& source, int signal_queue,
                        Candidacy& candidacy) {
  EventLoop loop;
  Server server(loop, source, paths, candidacy);
  BH_TRY(server.start());
  candidacy.note_term();
  bool is_told_to_stop = false;
  Watch signals(loop, signal_queue);
  const Callback on_signal = [&] {
    const DaemonOrder order = take_daemon_order(signal_queue);
    is_told_to_stop = order == DaemonOrder::kStop;
    if (is_told_to_stop) return loop.stop();
    if (order == DaemonOrder::kReconfigure) server.reconfigure();
    signals.when_readable(on_signal);
  };
  signals.when_readable(on_signal);
  announce_ready();
  loop.run();
  // A thread may be stuck in a program that job_submit.lua has called.
  alarm(is_told_to_stop ? kStopSeconds : kStepDownSeconds);
  if (is_told_to_stop) return {};
  return Failure(server.end_of_term().value_or(Error{"the event loop has stopped"}));
}

Result<> serve(const StatePaths& paths, const ConfigSource& source) {
  keep_the_heap_small();
  BH_LET(const Fd signal_queue, prepare_daemon("controller"));
  BH_LET(const Fd lock, claim_pid_file(paths.controller_pid()));
  // Its libraries are large, and on the system's own disk.
  lock_program_pages(false);
  Candidacy candidacy(paths, signal_queue.get());
  for (;;) {
    Result<> term = serve_one_term(paths, source, signal_queue.get(), candidacy);
    alarm(0);
    if (term || !candidacy.outlive(term.error()))
      return candidacy.is_told_to_stop() ? Result<>() : term;
    malloc_trim(0);
  }
}

int tell_outcome(const Result<std::string>& outcome) {
  if (outcome) return puts(printable(*outcome).c_str()) < 0 ? 1 : 0;
  fprintf(stderr, "bulkhead: error: %s\n", printable(outcome.error().message).c_str());
  return 1;
}

}  // namespace
}  // namespace bulkhead::control::inline server

int main(int argc, char** argv) {
  using namespace bulkhead;
  using namespace bulkhead::control;
  const std::string_view mode = argc > 1 ? argv[1] : "";
  if (argc == 6 && mode == "--purge") {
    const UnixTime before = parse_number<UnixTime>(argv[4]).value_or(0);
    return tell_outcome(purge_store({argv[2]}, argv[3], before, argv[5]));
  }
  if (argc == 5 && mode == "--copy")
    return tell_outcome(copy_into_store({argv[2]}, argv[3], argv[4]));
  if (argc == 4 && mode == "--accept") return tell_outcome(accept_store_loss({argv[2]}, argv[3]));
  if (argc < 3 || argv[1][0] == '-') {
    fputs("This program is started by 'bulkhead controller'.\n", stderr);
    return 2;
  }
  const auto outcome = serve({argv[1]}, {argv[2], {argv + 3, argv + argc}});
  return outcome ? 0 : announce_failure(outcome.error());
}
