#include "agent/agent.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "agent/readings.h"
#include "base/files.h"
#include "base/overloaded.h"
#include "base/resident.h"
#include "base/text.h"
#include "contain/host.h"
#include "contain/processes.h"
#include "io/daemon.h"
#include "io/log.h"
#include "wire/codec.h"

namespace bulkhead {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;

constexpr milliseconds kFirstPause(2);
constexpr milliseconds kLongestPause(200);
constexpr milliseconds kRegistrationPause(1000);
constexpr milliseconds kSubmitterInterval(500);
constexpr milliseconds kLeavingInterval(5);
constexpr int64_t kClockTolerance = 600;  // seconds by which the clock may have been set since
constexpr seconds kReadingsInterval(60);
constexpr seconds kLeavingGrace(3);
constexpr seconds kLeavingPatience(20);

bool is_alive(const WatchSubmitter& watch) {
  // A process in a PID namespace that we cannot see into has the id 0.
  if (watch.pid <= 0) return true;
  const auto process = read_process(watch.pid);
  if (!process) return kill(watch.pid, 0) == 0 || errno != ESRCH;
  return process->state != 'Z' && process->start_time <= watch.alive_at + kClockTolerance;
}

}  // namespace

Agent::Agent(EventLoop& loop, StatePaths paths, std::string node, Topology topology)
    : loop_(loop),
      paths_(std::move(paths)),
      node_(std::move(node)),
      topology_(std::move(topology)),
      reconnect_pause_(kFirstPause),
      reconnect_(loop),
      registration_(loop),
      readings_(loop),
      pacer_(loop, topology_.usable_cpus),
      attempts_(loop, paths_.spool(node_),
                {.report = [this](auto body) { report(std::move(body)); },
                 .reply = [this](const ClientReply& reply) { clients_.reply(reply); },
                 .on_end =
                     [this](AttemptId attempt) {
                       clients_.attempt_is_over(attempt);
                       if (care_) care_->job_ended(attempt);
                     },
                 .on_keeper_done = [this](AttemptId attempt) { pacer_.ended(attempt); },
                 .on_idle_keeper =
                     [this](std::unique_ptr<Link> keeper) {
                       if (keepers_) keepers_->put_back(std::move(keeper));
                     },
                 .on_withheld_change = [this] { report_health(); },
                 .on_forgotten =
                     [this] {
                       if (std::exchange(registration_is_due_, true)) return;
                       registration_.after(kRegistrationPause, [this] { register_node(); });
                     }}),
      clients_(loop, {.to_controller = [this](auto body) { return report(std::move(body)); },
                      .to_keeper =
                          [this](AttemptId attempt, const ToKeeper& message, std::vector<Fd> fds) {
                            return attempts_.send(attempt, message, std::move(fds));
                          }}),
      submitter_check_(loop),
      leaving_check_(loop),
      users_(loop, false) {}

Result<> Agent::start() {
  BH_TRY(make_directories(paths_.spool(node_), 0755));
  BH_TRY(read_identity());
  attempts_.recover();
  BH_LET(Fd keepers, listen_at(paths_.keeper_socket(node_), 0600));
  keeper_listener_.emplace(loop_, std::move(keepers),
                           [this](Fd socket) { attempts_.accept_keeper(std::move(socket)); });
  BH_LET(Fd clients, listen_at(paths_.agent_socket(node_), 0666));
  client_listener_.emplace(loop_, std::move(clients),
                           [this](Fd socket) { clients_.accept(std::move(socket)); });
  connect();
  return {};
}

// A spool that was wiped has a new id, and the controller then relies on it no more.
Result<> Agent::read_identity() {
  const std::string path = paths_.spool(node_) + "/id";
  spool_id_ = read_file(path).value_or("");
  if (!spool_id_.empty()) return {};
  spool_id_ = random_text(8);
  return replace_file(path, spool_id_);
}

void Agent::connect() {
  auto socket = connect_to(paths_.controller_socket());
  if (!socket) return lose_controller();
  controller_ = std::make_unique<Link>(loop_, std::move(*socket));
  controller_->start([this](const Frame& frame) { hear(frame); }, [this] { lose_controller(); });
  controller_->send(encode(FromAgent{.body = AgentHello{node_}}));
}

void Agent::lose_controller() {
  if (std::exchange(is_registered_, false)) log(Severity::kWarning, "lost the controller");
  controller_.reset();
  clients_.controller_is_gone();
  reconnect_.after(reconnect_pause_, [this] { connect(); });
  reconnect_pause_ = std::min(2 * reconnect_pause_, kLongestPause);
}

bool Agent::report(decltype(FromAgent::body) body) {
  if (is_registered_) controller_->send(encode(FromAgent{.body = std::move(body)}));
  return is_registered_;
}

void Agent::hear(const Frame& frame) {
  auto message = decode<ToAgent>(frame.payload);
  if (!message) return log(Severity::kWarning, "passing over a message that cannot be read");
  if (message->epoch < epoch_) return lose_controller();
  epoch_ = message->epoch;
  const auto give_up = [&](Error error) {
    fatal_error_ = std::move(error);
    loop_.stop();
  };
  std::visit(Overloaded{
                 [&](Welcome& site) {
                   if (auto settled = settle_in(std::move(site)); !settled)
                     give_up(settled.error());
                 },
                 [&](Refusal& refusal) {
                   if (!keepers_) return give_up({refusal.message});
                   // The node has left the configuration, and its jobs are no longer the cluster's.
                   fatal_error_ = Error{refusal.message};
                   is_registered_ = false;
                   leave();
                 },
                 [&](ClientReply& reply) { clients_.reply(reply); },
                 [&](Launch& order) { launch(std::move(order)); },
                 [&](Order& order) { attempts_.obey(order); },
                 [](Directions&) {},
                 [](AgentFound&) {},
                 [&](WatchSubmitter& watch) {
                   if (submitters_.empty()) {
                     submitter_check_.after(kSubmitterInterval, [this] { check_submitters(); });
                   }
                   submitters_[watch.job] = watch;
                 },
             },
             message->body);
}

Result<> Agent::settle_in(Welcome site) {
  site_ = std::move(site);
  const bool may_bind = site_.policy.constrain_cpus && site_.nodes_on_host == 1;
  host_cpus_ = may_bind ? topology_.number_cpus(site_.node.cpus) : std::vector<uint32_t>();
  if (!keepers_) {
    if (attempts_.running().empty()) remove_old_cgroups();
    tree_ = NodeTree::make(format("bulkhead-{}-{}", spool_id_, node_), !host_cpus_.empty());
    if (const auto list =
            open_file(paths_.node_file(node_, "cgroups"), O_WRONLY | O_CREAT | O_APPEND)) {
      (void)write_all(list->get(), join(tree_.root.paths(), "\n") + "\n");
    }
    BH_TRY(keepers_.emplace(loop_, tree_).start());
    care_.emplace(loop_, tree_, paths_.ledger(node_), [this] { report_health(); });
    care_->keep_only(attempts_.running());
  }
  care_->configure(site_);
  reconnect_pause_ = kFirstPause;
  is_registered_ = true;
  register_node();
  log(Severity::kInfo, "registered with cluster {}", site_.cluster);
  announce_ready();
  if (!lock_program_pages()) log(Severity::kInfo, "cannot lock the program in memory");
  lock_own_memory();
  return {};
}

// An earlier agent may have run in another cgroup. Only while no job runs: an idle job's cgroup is
// as empty as a dead one's.
void Agent::remove_old_cgroups() {
  const std::string list = paths_.node_file(node_, "cgroups");
  const std::string text = read_file(list).value_or("");
  bool all_gone = true;
  for (const std::string_view path : split(text, '\n')) {
    if (!path.empty()) all_gone &= Cgroup::from_paths({std::string(path)}).remove();
  }
  if (all_gone) unlink(list.c_str());
}

void Agent::register_node() {
  registration_is_due_ = false;
  report(Register{format("{}/{}", boot_id(), spool_id_), attempts_.known()});
  report_health_regularly();
  attempts_.repeat_reports();
}

void Agent::report_health() {
  if (!care_) return;
  NodeHealth health{attempts_.withheld(), care_->drain_reason(), is_leaving_};
  health.withheld.memory_mb += care_->lost_mb();
  health.readings = read_node_readings(start_time_);
  report(std::move(health));
}

void Agent::report_health_regularly() {
  report_health();
  readings_.after(kReadingsInterval, [this] { report_health_regularly(); });
}

void Agent::launch(Launch launch) {
  const AttemptId attempt = attempt_of(launch.job);
  if (!attempts_.announce(attempt)) return;
  if (is_leaving_) {
    return attempts_.obey(
        {attempt, EndAttempt{{.state = JobState::kRequeued, .cause = "requeued"}}});
  }
  const auto held = std::make_shared<Launch>(std::move(launch));
  users_.find(
      held->job.spec->uid, held->job.spec->gid, [this, attempt, held](const Identity& user) {
        pacer_.add(attempt, [this, held, groups = user.groups] { start_keeper(*held, groups); });
      });
}

void Agent::start_keeper(Launch& launch, const std::vector<uint32_t>& groups) {
  attempts_.start(attempt_of(launch.job), *keepers_, [&] {
    const uint64_t cap = care_->job_starts(launch.job);
    return KeeperStart{std::move(launch),
                       site_,
                       groups,
                       host_cpus_,
                       cap,
                       paths_.root,
                       keepers_->is_in_demand(),
                       care_->wants_jobs_drained()};
  });
}

void Agent::check_submitters() {
  std::erase_if(submitters_, [this](const auto& entry) {
    if (is_alive(entry.second)) return false;
    // If this is lost, the controller asks again when the agent next registers.
    report(SubmitterGone{entry.first});
    return true;
  });
  if (!submitters_.empty())
    submitter_check_.after(kSubmitterInterval, [this] { check_submitters(); });
}

void Agent::leave() {
  if (std::exchange(is_leaving_, true)) return;
  report_health();
  const Outcome stopped{.state = JobState::kCancelled,
                        .cause = "cancelled",
                        .explanation = "The job was cancelled because the cluster was stopped.",
                        .cancelled_by = geteuid()};
  for (const AttemptId attempt : attempts_.running())
    attempts_.obey({attempt, EndAttempt{stopped}});
  check_leaving(SteadyClock::now());
}

void Agent::check_leaving(Instant began) {
  const auto spent = SteadyClock::now() - began;
  const std::vector<AttemptId> running = attempts_.running();
  const bool all_told = attempts_.known().empty() || !is_registered_;
  if ((running.empty() && all_told) || spent > kLeavingPatience) return loop_.stop();
  const bool is_late = spent > kLeavingGrace;
  for (const AttemptId attempt : running) {
    if (is_late) attempts_.obey({attempt, SignalAttempt{SIGKILL, SignalScope::kEverything}});
  }
  leaving_check_.after(is_late ? kLongestPause : kLeavingInterval,
                       [this, began] { check_leaving(began); });
}

Result<> Agent::shut_down() {
  client_listener_.reset();
  keepers_.reset();
  if (care_) care_->shut_down();
  if (attempts_.running().empty()) {
    // Spawners, ours and those of earlier agents, leave their cgroup with their last keeper.
    const Instant give_up = SteadyClock::now() + seconds(2);
    while ((waitpid(-1, nullptr, WNOHANG) >= 0 || !tree_.system.processes().empty()) &&
           SteadyClock::now() < give_up) {
      std::this_thread::sleep_for(milliseconds(1));
    }
    remove_old_cgroups();
  }
  if (fatal_error_) return Failure(*fatal_error_);
  return {};
}

}  // namespace bulkhead
