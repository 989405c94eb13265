#include "control/server/mailer.h"

#include <unistd.h>

#include <algorithm>
#include <set>
#include <thread>

#include "base/clock.h"
#include "base/run_program.h"
#include "base/text.h"
#include "base/units.h"
#include "base/users.h"
#include "control/server/await_program.h"
#include "control/store/history.h"
#include "io/log.h"
#include "model/job_environment.h"

namespace bulkhead::control::inline server {
namespace {

constexpr size_t kMostWaiting = 5000;
constexpr std::chrono::seconds kStopPatience(5);
constexpr std::chrono::milliseconds kPause(2);

// What MailProg is told about a job.
struct Letter {
  std::string subject;
  std::string addresses;
  std::vector<std::string> environment;
};

const char* event_name(MailEvent event) {
  static constexpr std::pair<MailEvent, const char*> kNames[] = {
      {kMailBegin, "Began"},
      {kMailFail, "Failed"},
      {kMailRequeue, "Requeued"},
      {kMailTimeLimit, "Reached time limit"},
      {kMailTimeLimit90, "Reached 90% of time limit"},
      {kMailTimeLimit80, "Reached 80% of time limit"},
      {kMailTimeLimit50, "Reached 50% of time limit"},
      {kMailInvalidDependency, "Invalid dependency"}};
  for (const auto& [each, name] : kNames) {
    if (each == event) return name;
  }
  return "Ended";
}

// Mail programs take "-x" for an option, "|x" for a command, and "/x" or "+x" for a file.
bool is_plain_address(std::string_view address) {
  const auto fits = [](unsigned char c) {
    return isalnum(c) != 0 || std::string_view("@._+-=%'").find(c) != std::string_view::npos;
  };
  return !address.empty() &&
         (isalnum(static_cast<unsigned char>(address[0])) != 0 || address[0] == '_') &&
         std::ranges::all_of(address, fits);
}

Result<std::string> addresses_of(const JobSpec& spec, const std::string& domain) {
  const std::string& given = spec.mail.user.empty() ? spec.user : spec.mail.user;
  std::vector<std::string> addresses;
  for (const std::string_view piece : split(given, ',')) {
    std::string& address = addresses.emplace_back(trim(piece));
    if (!is_plain_address(address)) return fail("\"{}\" is not a plain address", address);
    if (!domain.empty() && address.find('@') == address.npos) address += "@" + domain;
  }
  return join(addresses, ",");
}

std::vector<std::string> variables_of(const Job& job, const std::string& cluster) {
  const JobSpec& spec = *job.spec;
  Environment all = job.run ? job_variables(job, cluster) : Environment();
  overlay_variables(
      all, {format("PATH={}", kSystemPath), "SLURM_CLUSTER_NAME=" + cluster,
            format("SLURM_JOB_ID={}", job.id), format("SLURM_JOBID={}", job.id),
            "SLURM_JOB_NAME=" + printable(spec.name), "SLURM_JOB_ACCOUNT=" + spec.account,
            "SLURM_JOB_PARTITION=" + partition_of(job), "SLURM_JOB_USER=" + spec.user,
            format("SLURM_JOB_UID={}", spec.uid), format("SLURM_JOB_GID={}", spec.gid),
            "SLURM_JOB_GROUP=" + find_group_name(spec.gid).value_or(std::to_string(spec.gid)),
            format("SLURM_JOB_RESTART_COUNT={}", job.attempt),
            format("SLURM_JOB_STATE={}", state_name(job.outcome ? job.outcome->state : job.state)),
            "SLURM_JOB_WORK_DIR=" + spec.work_dir, "SLURM_JOB_COMMENT=" + spec.comment});
  if (job.array) set_variable(all, "SLURM_ARRAY_JOB_ID", std::to_string(job.array->id));
  if (!job.outcome) return all;
  const Outcome& outcome = *job.outcome;
  overlay_variables(all, {format("SLURM_JOB_EXIT_CODE={}", outcome.exit_code << 8 | outcome.signal),
                          format("SLURM_JOB_EXIT_CODE2={}:{}", outcome.exit_code, outcome.signal),
                          format("SLURM_JOB_EXIT_CODE_MAX={}", outcome.exit_code)});
  return all;
}

Result<> add_array_summary(JobId array, History& history, Letter& letter) {
  std::set<JobState> states;
  std::set<uint32_t> codes;
  ListHistory request{.filter = {.jobs = {{array}}}};
  do {
    JobPage page;
    BH_TRY(history.list(request, page));
    for (const JobView& task : page.jobs) {
      states.insert(task.job.state);
      if (task.job.outcome) codes.insert(task.job.outcome->exit_code);
    }
    request.cursor = page.next;
  } while (request.cursor);
  if (codes.empty()) return {};
  letter.subject +=
      format(", {}, ExitCode [{}-{}]", states.size() == 1 ? state_name(*states.begin()) : "Mixed",
             *codes.begin(), *codes.rbegin());
  overlay_variables(letter.environment, {format("SLURM_JOB_EXIT_CODE_MIN={}", *codes.begin()),
                                         format("SLURM_JOB_EXIT_CODE_MAX={}", *codes.rbegin())});
  return {};
}

void add_times(const Job& job, MailEvent event, Letter& letter) {
  if (event == kMailInvalidDependency) return;
  const bool begins = event == kMailBegin && job.run;
  const std::string time =
      format_long_duration(begins ? std::max<int64_t>(0, job.run->start_time - job.submit_time)
                                  : elapsed_seconds(job, unix_now()));
  letter.subject += format(", {} time {}", begins ? "Queued" : "Run", time);
  set_variable(letter.environment, begins ? "SLURM_JOB_QUEUED_TIME" : "SLURM_JOB_RUN_TIME", time);
}

// The store has the other tasks of an array.
Result<Letter> write_letter(const ClusterConfig& cluster, const SendMail& mail, History& history) {
  const Job& job = mail.job;
  const bool is_summary = mail.for_whole_array && job.array;
  std::string who = format("Job_id={}", job.id);
  if (job.array) who = format("Array Task Job_id={} ({})", display_id(job), job.id);
  if (is_summary) who = format("Array Summary Job_id={0}_* ({0})", job.array->id);
  Letter letter{
      format("Slurm {} Name={} {}", who, printable(job.spec->name), event_name(mail.event))};
  BH_LET(letter.addresses, addresses_of(*job.spec, cluster.upkeep.mail_domain));
  letter.environment = variables_of(job, cluster.name);
  set_variable(letter.environment, "SLURM_JOB_MAIL_TYPE", event_name(mail.event));
  const bool has_ended = mail.event == kMailEnd || mail.event == kMailFail;
  if (is_summary) {
    if (has_ended) BH_TRY(add_array_summary(job.array->id, history, letter));
    return letter;
  }
  add_times(job, mail.event, letter);
  if (has_ended && job.outcome) {
    letter.subject +=
        format(", {}, ExitCode {}", state_name(job.outcome->state), job.outcome->exit_code);
  }
  return letter;
}

}  // namespace

Mailer::~Mailer() {
  const Instant give_up = SteadyClock::now() + kStopPatience;
  while (waiting_ > 0 && SteadyClock::now() < give_up) std::this_thread::sleep_for(kPause);
  if (waiting_ > 0) log(Severity::kWarning, "{} mails are not sent", waiting_.load());
  is_stopping_ = true;
}

void Mailer::send(std::shared_ptr<const ClusterConfig> cluster, StoreAddress store, SendMail mail) {
  if (waiting_ >= kMostWaiting)
    return log(Severity::kWarning, "no mail for job {}: {} are waiting", mail.job.id, kMostWaiting);
  ++waiting_;
  worker_.post(
      [this, cluster = std::move(cluster), store = std::move(store), mail = std::move(mail)] {
        if (const auto sent = deliver(*cluster, store, mail); !sent)
          log(Severity::kWarning, "no mail for job {}: {}", mail.job.id, sent.error().message);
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
  return await_program(pid, program, is_stopping_);
}

}  // namespace bulkhead::control::inline server
