#include "io/daemon.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <csignal>
#include <cstdlib>

#include "base/environment.h"
#include "base/log_file.h"
#include "base/pid_file.h"
#include "base/rlimits.h"
#include "base/service_manager.h"
#include "base/signals.h"
#include "base/text.h"
#include "io/log.h"

namespace bulkhead::inline io {
namespace {

Fd starter;

void announce(std::string_view text) {
  if (starter) (void)write_all(starter.get(), text);
  starter.reset();
}

}  // namespace

Result<Fd> prepare_daemon(const std::string& name) {
  ensure_standard_streams();
  meet_service_manager();
  remember_log_file();
  start_log(name);
  if (const auto fd = parse_number<int>(get_variable(kReadyFdVariable).value_or(""))) {
    starter.reset(*fd);
    fcntl(*fd, F_SETFD, FD_CLOEXEC);
    unsetenv(kReadyFdVariable);
  }
  umask(022);
  signal(SIGPIPE, SIG_IGN);
  signal(SIGXFSZ, SIG_IGN);
  allow_many_descriptors();
  return open_signal_queue({SIGHUP, SIGUSR2, SIGTERM, SIGINT, SIGQUIT, kEndJobsSignal});
}

DaemonOrder take_daemon_order(int queue) {
  const int number = take_signal(queue).value_or(0);
  if (number == SIGHUP || number == SIGUSR2) reopen_log_file();
  if (number == 0 || number == SIGUSR2) return DaemonOrder::kNone;
  if (number == SIGHUP) return DaemonOrder::kReconfigure;
  return number == kEndJobsSignal ? DaemonOrder::kEndJobs : DaemonOrder::kStop;
}

void announce_ready() {
  announce(kReadyWord);
  tell_service_manager_ready();
}

int announce_failure(const Error& error) {
  log_text(Severity::kError, error.message);
  announce(error.message);
  return 1;
}

}  // namespace bulkhead::inline io
