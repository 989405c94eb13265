#include "node/pam/adoption.h"

#include <sched.h>

#include <algorithm>
#include <list>
#include <thread>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "wire/channel.h"
#include "wire/login_protocol.h"
#include "wire/state_paths.h"
#include "wire/unix_socket.h"

namespace bulkhead::node::inline pam {
namespace {

using Kind = Adoption::Kind;

constexpr std::chrono::milliseconds kLoginRetryPause(200);
constexpr size_t kLargestLoginAnswer = size_t{1} << 20;

struct JobHere {
  Channel* agent;
  std::string attempt;
};

Result<> enter(const LoginAnswer& answer, const std::vector<Fd>& ways_in, bool joins_namespaces) {
  if (answer.cgroups == 0 || answer.cgroups > ways_in.size()) return fail("no cgroup was sent");
  for (size_t i = 0; i < ways_in.size(); ++i) {
    if (i < answer.cgroups) {
      BH_TRY(write_all(ways_in[i].get(), "0"));
    } else if (joins_namespaces && setns(ways_in[i].get(), 0) != 0) {
      return fail_errno("cannot enter a namespace");
    }
  }
  return {};
}

// One round of asking.
class LoginAttempt {
 public:
  LoginAttempt(const LoginOptions& options, uint32_t uid, Instant deadline)
      : options_(options), uid_(uid), deadline_(deadline) {}

  Adoption run(const std::string& preferred) {
    Adoption outcome{Kind::kNoJob, "you have no job on this node"};
    if (const Result<> listed = list_jobs(); !listed)
      return {Kind::kFailure, listed.error().message};
    if (jobs_.size() > 1 && options_.among_several && preferred.empty())
      return {Kind::kAmbiguous, "you have several jobs on this node; use srun --jobid --pty"};
    std::stable_partition(jobs_.begin(), jobs_.end(), [&](const JobHere& job) {
      return job.attempt.starts_with(preferred + ".");
    });
    for (const JobHere& job : jobs_) {
      outcome = join(job);
      if (outcome.kind != Kind::kNoJob) break;
    }
    return outcome;
  }

  bool found_one_starting() const { return found_one_starting_; }

 private:
  Result<> ask_agent(const std::string& node) {
    BH_LET(Fd socket, connect_to(StatePaths{options_.state}.node_file(node, kLoginSocket)));
    BH_LET(const Peer peer, peer_of(socket.get()));
    if (peer.uid != 0) return fail("the agent of {} does not run as root", node);
    Channel& agent = agents_.emplace_back(std::move(socket), kLargestLoginAnswer);
    agent.queue(std::to_string(uid_));
    const auto reply = agent.receive(deadline_);
    if (!reply) return fail("the agent of {} does not answer", node);
    for (const std::string_view name : split_words(reply->payload))
      jobs_.push_back({&agent, std::string(name)});
    return {};
  }

  // It is enough that one answers: the others may be nodes that this host once was.
  Result<> list_jobs() {
    const std::string directory = StatePaths{options_.state}.file("nodes");
    Result<> outcome = fail("there is no node in {}", directory);
    for (const std::string& node :
         options_.node.empty() ? list_directory(directory) : std::vector{options_.node}) {
      Result<> asked = ask_agent(node);
      if (!outcome) outcome = std::move(asked);
    }
    return outcome;
  }

  Adoption join(const JobHere& job) {
    const std::string name = "job " + job.attempt.substr(0, job.attempt.find('.'));
    auto ends = make_socket_pair();
    if (!ends) return {Kind::kFailure, ends.error().message};
    std::vector<Fd> far_end;
    far_end.push_back(std::move(ends->second));
    job.agent->queue(format("{} {}", uid_, job.attempt), std::move(far_end));
    if (!job.agent->flush_until(deadline_)) return {Kind::kFailure, "the agent has gone"};
    const auto reply = Channel(std::move(ends->first), kLargestLoginAnswer).receive(deadline_);
    if (!reply && SteadyClock::now() < deadline_) return {Kind::kNoJob, name + " has ended"};
    auto answer = reply ? LoginAnswer::unpack(reply->payload) : std::nullopt;
    if (!answer) return {Kind::kFailure, format("the keeper of {} does not answer", name)};
    found_one_starting_ |= answer->verdict == LoginVerdict::kNotYet;
    if (answer->verdict != LoginVerdict::kAdmitted) {
      return {answer->verdict == LoginVerdict::kNoEntrance ? Kind::kNotJoined : Kind::kNoJob,
              format("{} cannot be joined: {}", name, answer->reason)};
    }
    if (const Result<> in = enter(*answer, reply->descriptors, options_.joins_namespaces); !in)
      return {Kind::kNotJoined, format("{} cannot be joined: {}", name, in.error().message)};
    return {Kind::kJoined, name, std::move(answer->variables)};
  }

  const LoginOptions& options_;
  uint32_t uid_;
  Instant deadline_;
  std::list<Channel> agents_;
  std::vector<JobHere> jobs_;
  bool found_one_starting_ = false;
};

}  // namespace

Adoption adopt_login(const LoginOptions& options, uint32_t uid, const std::string& preferred) {
  const Instant began = SteadyClock::now();
  while (true) {
    LoginAttempt attempt(options, uid, began + options.timeout);
    Adoption outcome = attempt.run(preferred);
    const auto patience =
        attempt.found_one_starting() ? options.timeout : std::min(options.grace, options.timeout);
    const bool may_change = outcome.kind == Kind::kNoJob || outcome.kind == Kind::kFailure;
    if (!may_change || SteadyClock::now() + 2 * kLoginRetryPause > began + patience) return outcome;
    std::this_thread::sleep_for(kLoginRetryPause);
  }
}

}  // namespace bulkhead::node::inline pam
