#include "node/agent/health_check.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <utility>

#include "base/environment.h"
#include "base/files.h"
#include "base/run_program.h"
#include "io/log.h"
#include "node/contain/host.h"
#include "wire/state_paths.h"

namespace bulkhead::node::inline agent {
namespace {

constexpr std::chrono::milliseconds kEndCheckInterval(50);
constexpr std::chrono::milliseconds kStuckCheckInterval(5000);

void prepare_health_check() {
  setsid();
  expose_to_oom_killer();
  close_all_except({});
}

}  // namespace

HealthCheck::HealthCheck(EventLoop& loop, std::string node, std::string state_directory,
                         Hooks hooks)
    : node_(std::move(node)),
      state_directory_(std::move(state_directory)),
      hooks_(std::move(hooks)),
      next_(loop),
      watch_(loop) {}

HealthCheck::~HealthCheck() {
  if (program_ != 0) kill(-program_, SIGKILL);
}

void HealthCheck::configure(const NodeLife& life) {
  const uint32_t before = std::exchange(life_, life).health_interval_seconds;
  const uint32_t interval = life.health_interval_seconds;
  if (!std::exchange(is_configured_, true) && interval != 0) start();
  is_first_ &= program_ != 0;
  if (interval == before) return;
  if (interval == 0) return next_.cancel();
  const size_t offset = life.spreads_checks ? std::hash<std::string>()(node_) % interval : 0;
  plan_next(std::chrono::seconds(interval - offset));
}

void HealthCheck::plan_next(std::chrono::seconds delay) {
  next_.after(delay, [this] {
    plan_next(std::chrono::seconds(life_.health_interval_seconds));
    if (hooks_.has_jobs() ? life_.checks_busy_nodes : life_.checks_idle_nodes) start();
  });
}

// One at a time, so that checks do not pile up behind what stalled the first.
void HealthCheck::start() {
  if (program_ != 0 || life_.health_program.empty()) return;
  const Environment environment{
      format("PATH={}:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
             program_directory()),
      "SLURMD_NODENAME=" + node_, format("{}={}", kStateVariable, state_directory_)};
  const Result<pid_t> pid = start_program({.words = {life_.health_program},
                                           .environment = environment,
                                           .streams = {kDevNull, kDevNull, kDevNull},
                                           .prepare = prepare_health_check,
                                           .may_stall = true});
  if (!pid) return log(Severity::kError, "cannot start the health check: no process to spare");
  program_ = *pid;
  deadline_ = SteadyClock::now() + std::chrono::seconds(life_.health_timeout_seconds);
  watch_.after(kEndCheckInterval, [this] { look_for_end(); });
}

void HealthCheck::look_for_end() {
  int status = 0;
  const bool has_ended = waitpid(program_, &status, WNOHANG) != 0;
  const bool is_late = SteadyClock::now() >= deadline_;
  const auto pause = deadline_ == kNever ? kStuckCheckInterval : kEndCheckInterval;
  if (has_ended) {
    program_ = 0;
    if (WIFEXITED(status) && WEXITSTATUS(status) != 0) {
      log(Severity::kWarning, "the health check {} {}", life_.health_program,
          WEXITSTATUS(status) == kCannotRun ? "could not be run, or did not find a command"
                                            : format("exited with {}", WEXITSTATUS(status)));
    }
  } else if (is_late) {
    kill(-program_, SIGKILL);
    deadline_ = kNever;
    log(Severity::kWarning, "killed the health check {} after {} seconds", life_.health_program,
        life_.health_timeout_seconds);
  }
  if (!has_ended) watch_.after(pause, [this] { look_for_end(); });
  if ((has_ended || is_late) && std::exchange(is_first_, false)) hooks_.on_first_result();
}

}  // namespace bulkhead::node::inline agent
