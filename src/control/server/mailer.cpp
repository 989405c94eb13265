#include "control/server/mailer.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "base/clock.h"
#include "base/run_program.h"
#include "base/signals.h"
#include "control/server/letter.h"
#include "io/log.h"

namespace bulkhead::control::inline server {
namespace {

constexpr size_t kMostWaiting = 5000;
constexpr std::chrono::seconds kTimeLimit(60);
constexpr std::chrono::seconds kStopPatience(5);
constexpr std::chrono::milliseconds kPause(2);

}  // namespace

Mailer::~Mailer() {
  const Instant give_up = SteadyClock::now() + kStopPatience;
  while (waiting_ > 0 && SteadyClock::now() < give_up) std::this_thread::sleep_for(kPause);
  if (waiting_ > 0) log(Severity::kWarning, "{} mails are not sent", waiting_.load());
  is_stopping_ = true;
}

void Mailer::send(std::shared_ptr<const ClusterConfig> cluster, StoreAddress store, SendMail mail) {
  if (waiting_ >= kMostWaiting) {
    return log(Severity::kWarning, "no mail for job {}: {} are waiting", mail.job.id, kMostWaiting);
  }
  ++waiting_;
  worker_.post(
      [this, cluster = std::move(cluster), store = std::move(store), mail = std::move(mail)] {
        if (const auto sent = deliver(*cluster, store, mail); !sent) {
          log(Severity::kWarning, "no mail for job {}: {}", mail.job.id, sent.error().message);
        }
        --waiting_;
      });
}

Result<> Mailer::deliver(const ClusterConfig& cluster, const StoreAddress& store,
                         const SendMail& mail) {
  BH_LET(History history, History::open(store, {.is_over = &is_stopping_}));
  BH_LET(const Letter letter, write_letter(cluster, mail, history));
  const std::string& program = cluster.upkeep.mail_program;
  // The log is its output.
  BH_LET(const pid_t pid, start_program({{program, "-s", letter.subject, letter.addresses},
                                         letter.environment,
                                         {kDevNull, STDOUT_FILENO, STDERR_FILENO},
                                         [] { setpgid(0, 0); }}));
  return await(pid, program);
}

Result<> Mailer::await(int pid, const std::string& program) {
  const Instant give_up = SteadyClock::now() + kTimeLimit;
  int status = 0;
  while (waitpid(pid, &status, WNOHANG) == 0) {
    if (is_stopping_ || SteadyClock::now() > give_up) {
      kill(-pid, SIGKILL);
      waitpid(pid, nullptr, 0);
      return fail("{} took too long", program);
    }
    std::this_thread::sleep_for(kPause);
  }
  if (status != 0) return fail("{} ended with status {}", program, shell_status_of(status));
  return {};
}

}  // namespace bulkhead::control::inline server
