#include "node/agent/agent.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "base/files.h"
#include "base/resident.h"
#include "base/text.h"
#include "io/log.h"
#include "node/agent/readings.h"
#include "node/contain/host.h"
#include "wire/wide_launch.h"

namespace bulkhead {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;

constexpr milliseconds kRegistrationPause(1000);
constexpr milliseconds kLeavingInterval(5);
constexpr milliseconds kKillingInterval(200);
constexpr seconds kReadingsInterval(60);
constexpr uint32_t kLongestLookUpSeconds = 15;
constexpr seconds kLeavingGrace(3);
constexpr seconds kLeavingPatience(20);

}  // namespace

Agent::Agent(EventLoop& loop, AgentOptions options, Topology topology)
    : loop_(loop),
      options_(std::move(options)),
      topology_(std::move(topology)),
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
                       registration_.after(kRegistrationPause, [this] { register_host(); });
                     },
                 .on_no_room = [this](const NoRoom& lack) { room_.note(lack); }}),
      clients_(loop, {.to_controller = [this](auto body) { return report(std::move(body)); },
                      .to_keeper =
                          [this](AttemptId attempt, const ToKeeper& message, std::vector<Fd> fds) {
                            return attempts_.send(attempt, message, std::move(fds));
                          },
                      .dial =
                          [this](const std::string& node, Network::Handler handler) {
                            neighbours_.connect(node, std::move(handler));
                          },
                      .on_salloc_end =
                          [this](int32_t pid, const SallocEnd& salloc_end) {
                            submitters_.take_salloc_end(pid, salloc_end);
                          }}) {}

Result<> Agent::start() {
  if (!options_.controllers.empty()) {
    BH_LET(network_, Network::open(loop_, options_.membership));
  }
  BH_TRY(make_directories(paths_.spool(node_), 0755));
  BH_TRY(read_identity());
  attempts_.recover();
  BH_TRY(logins_.listen(paths_, node_));
  BH_TRY(tunnels_.start(network_ != nullptr));
  BH_LET(Fd keepers, listen_at(paths_.keeper_socket(node_), 0600));
  keeper_listener_.emplace(loop_, std::move(keepers),
                           [this](Fd socket) { attempts_.accept_keeper(std::move(socket)); });
  BH_LET(Fd clients, listen_at(paths_.agent_socket(node_), 0666));
  client_listener_.emplace(loop_, std::move(clients),
                           [this](Fd socket) { clients_.accept(std::move(socket)); });
  return join_cluster();
}

// A spool that was wiped has a new id, and the controller then relies on it no more.
Result<> Agent::read_identity() {
  const std::string path = paths_.spool(node_) + "/id";
  spool_id_ = read_file(path).value_or("");
  if (!spool_id_.empty()) return {};
  spool_id_ = random_text(8);
  return replace_file(path, spool_id_);
}

Result<> Agent::settle_in() {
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
    health_.emplace(loop_, node_, paths_.root,
                    HealthCheck::Hooks{.has_jobs = [this] { return !attempts_.running().empty(); },
                                       .on_first_result = [this] { report_health(); }});
  }
  care_->configure(site_);
  tunnels_.configure(std::bind_front(&KeeperPool::start_node_end, &*keepers_), site_.life);
  health_->configure(site_.life);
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

void Agent::report_health() {
  if (!care_) return;
  NodeHealth health{attempts_.withheld(), care_->drain_reason(),
                    is_leaving_ || health_->awaits_first_result()};
  health.withheld.memory_mb += care_->lost_mb();
  health.readings = read_node_readings(start_time_, care_->ledger());
  health.launch_fault = room_.fault();
  report(std::move(health));
}

void Agent::report_health_regularly() {
  report_health();
  readings_.after(kReadingsInterval, [this] { report_health_regularly(); });
}

void Agent::launch(Launch launch) {
  const AttemptId attempt = attempt_of(launch.job);
  if (!attempts_.announce(attempt)) return;
  if (!care_ || !fill_in_outline(launch))
    return attempts_.refuse_launch(attempt, "The launch does not fit the node.");
  if (is_leaving_) {
    return attempts_.obey(
        {attempt, EndAttempt{{.state = JobState::kRequeued, .cause = Cause::kRequeued}}});
  }
  const auto held = std::make_shared<Launch>(std::move(launch));
  look_ups_.expect(attempt);
  users_.find(
      held->job.spec->uid, held->job.spec->gid, [this, attempt, held](const Identity& user) {
        look_ups_.drop(attempt);
        pacer_.add(attempt, [this, held, groups = user.groups] { start_keeper(*held, groups); });
      });
}

void Agent::await_user(AttemptId attempt, uint32_t waited_seconds) {
  if (waited_seconds < kLongestLookUpSeconds) return;
  look_ups_.drop(attempt);
  attempts_.refuse_launch(attempt, format("Node {} got no answer about the job's user from its "
                                          "directory server in {} seconds.",
                                          node_, waited_seconds));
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
                       care_->wants_jobs_drained(),
                       devices_.devices()};
  });
}

void Agent::leave() {
  if (std::exchange(is_leaving_, true)) return;
  report_health();
  const Outcome stopped{.state = JobState::kCancelled,
                        .cause = Cause::kCancelled,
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
  leaving_check_.after(is_late ? kKillingInterval : kLeavingInterval,
                       [this, began] { check_leaving(began); });
}

Result<> Agent::shut_down() {
  client_listener_.reset();
  gate_.reset();
  health_.reset();
  tunnels_.configure(nullptr, site_.life);
  keepers_.reset();
  if (care_) care_->shut_down();
  if (care_ && attempts_.running().empty()) {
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
