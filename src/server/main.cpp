// What "bulkhead controller" and "bulkhead purge" run, once they have checked their options:
//   bulkhead-controller STATE CONF [WAIVED_KEY...]
//   bulkhead-controller --purge STATE UNIX_TIME ARCHIVE
#include <malloc.h>
#include <unistd.h>

#include <cstdio>
#include <thread>

#include "base/pid_file.h"
#include "base/resident.h"
#include "base/signals.h"
#include "base/text.h"
#include "io/daemon.h"
#include "io/log.h"
#include "server/server.h"

namespace bulkhead {
namespace {

constexpr unsigned kStopSeconds = 20;

// Otherwise each thread keeps a heap of its own at its highest mark, and large buffers move into
// the heap once the first has been freed.
void keep_the_heap_small() {
  mallopt(M_ARENA_MAX, 1);
  mallopt(M_MMAP_THRESHOLD, 512 << 10);
  mallopt(M_TRIM_THRESHOLD, 512 << 10);
}

Result<> serve(const StatePaths& paths, ConfigSource source) {
  keep_the_heap_small();
  BH_LET(const Fd signal_queue, prepare_daemon("controller"));
  BH_LET(const Fd lock, claim_pid_file(paths.controller_pid()));
  // Its libraries are large, and on the system's own disk.
  lock_program_pages(false);
  EventLoop loop;
  Server server(loop, std::move(source), paths);
  BH_TRY(server.start());
  Watch signals(loop, signal_queue.get());
  const Callback on_signal = [&] {
    if (take_signal(signal_queue.get()) != SIGHUP) return loop.stop();
    (void)server.reconfigure();
    signals.when_readable(on_signal);
  };
  signals.when_readable(on_signal);
  announce_ready();
  loop.run();
  // A thread may be stuck in a program that job_submit.lua has called.
  alarm(kStopSeconds);
  if (server.fatal_error()) return Failure(*server.fatal_error());
  return {};
}

Result<> purge(const StatePaths& paths, UnixTime before, const std::string& archive) {
  BH_LET(Purge purge, Purge::begin(paths.database(), before, archive));
  for (bool more = true; more;) {
    const Instant began = SteadyClock::now();
    BH_LET(more, purge.advance());
    // SQLite has no queue for its lock, so the controller needs a fair chance to find it free.
    if (pid_file_holder(paths.controller_pid()))
      std::this_thread::sleep_for(SteadyClock::now() - began);
  }
  puts(printable(format("Removed {} job record{}{}.", purge.removed(),
                        purge.removed() == 1 ? "" : "s",
                        archive.empty() ? "" : ", which " + archive + " now holds"))
           .c_str());
  return {};
}

}  // namespace
}  // namespace bulkhead

int main(int argc, char** argv) {
  using namespace bulkhead;
  if (argc == 5 && std::string_view(argv[1]) == "--purge") {
    const auto outcome = purge({argv[2]}, parse_number<UnixTime>(argv[3]).value_or(0), argv[4]);
    if (!outcome)
      fprintf(stderr, "bulkhead: error: %s\n", printable(outcome.error().message).c_str());
    return outcome ? 0 : 1;
  }
  if (argc < 3 || argv[1][0] == '-') {
    fputs("This program is started by 'bulkhead controller'.\n", stderr);
    return 2;
  }
  const auto outcome = serve({argv[1]}, {argv[2], {argv + 3, argv + argc}});
  return outcome ? 0 : announce_failure(outcome.error());
}
