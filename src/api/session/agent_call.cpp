#include "api/session/agent_call.h"

#include <algorithm>

#include "base/files.h"
#include "wire/codec.h"
#include "wire/unix_socket.h"

namespace bulkhead::api::inline session {
namespace {

constexpr std::chrono::seconds kLeastReplyTime(10);
constexpr std::chrono::milliseconds kSlowPause(64);
constexpr std::chrono::milliseconds kLongestCallPause(250);

}  // namespace

Decision<Fd> connect_to_agent(const StatePaths& paths, const std::string& socket) {
  auto connection = connect_to(socket);
  if (connection) return std::move(*connection);
  const Error& error = connection.error();
  if (error.system_code == EACCES) return refuse(kNoContact, error.message, RefusalKind::kDenied);
  const bool has_run = exists(paths.controller_pid()) || exists(paths.file("nodes"));
  if (has_run && !exists(paths.stopped_marker()))
    return refuse(kNoContact, error.message, RefusalKind::kUnavailable);
  return refuse(kNoContact, format("no cluster is up at {}; 'bulkhead up' starts one", paths.root));
}

// Only what can be asked again outwaits any outage.
AgentCall::AgentCall(Terms terms, std::unique_ptr<Channel> agent)
    : terms_(std::move(terms)),
      agent_(std::move(agent)),
      give_up_(terms_.open_ended && terms_.repeatable ? kNever
                                                      : SteadyClock::now() + terms_.patience) {
  if (terms_.frame.size() > kLargestRequest)
    conclude(Refusal{.message = format("The request is larger than {} MB", kLargestRequest >> 20)});
}

Instant AgentCall::watch(PollSet& set) {
  if (reply_) return kNever;
  if (SteadyClock::now() >= due_) {
    // This process may have been stopped while the reply came.
    if (is_asking_) hear();
    if (is_asking_) lose_agent();
    if (!reply_ && SteadyClock::now() >= due_) ask();
  }
  if (reply_) return SteadyClock::now();
  if (is_asking_) {
    // An agent that refuses may say why and leave before it has read everything.
    const bool has_more = agent_->flush() && agent_->unsent_bytes() > 0;
    set.add(agent_->fd(), POLLIN | (has_more ? POLLOUT : 0), [this] { hear(); });
  }
  return due_;
}

bool AgentCall::is_put_off() const { return !reply_ && !is_asking_ && pause_ >= kSlowPause; }

void AgentCall::renew_patience() {
  const Instant now = SteadyClock::now();
  give_up_ = std::max(give_up_, now + terms_.patience);
  if (is_asking_) due_ = std::max(due_, now + std::max(terms_.patience, kLeastReplyTime));
}

void AgentCall::conclude(Reply reply) {
  reply_ = std::move(reply);
  terms_.descriptors.clear();
  std::string().swap(terms_.frame);
}

void AgentCall::ask() {
  if (!agent_) {
    auto socket = connect_to_agent(terms_.paths, terms_.socket);
    if (!socket) return weigh(std::move(socket.error()));
    agent_ = std::make_unique<Channel>(std::move(*socket));
  }
  std::vector<Fd> copies;
  for (const Fd& fd : terms_.descriptors) {
    auto copy = duplicate(fd.get());
    if (!copy) return conclude(Refusal{.message = copy.error().message});
    copies.push_back(std::move(*copy));
  }
  agent_->queue(terms_.frame, std::move(copies));
  is_asking_ = true;
  due_ =
      terms_.open_ended ? kNever : SteadyClock::now() + std::max(terms_.patience, kLeastReplyTime);
}

void AgentCall::hear() {
  const bool is_open = agent_->fill();
  if (const auto frame = agent_->take()) {
    auto reply = decode<Reply>(frame->payload);
    weigh(reply ? std::move(*reply) : Refusal{.message = "The controller's reply cannot be read"});
  } else if (!is_open) {
    lose_agent();
  }
}

void AgentCall::lose_agent() {
  agent_.reset();
  weigh(Refusal{RefusalKind::kInterrupted, kNoContact,
                "no reply came, and the request may have been carried out"});
}

void AgentCall::weigh(Reply reply) {
  is_asking_ = false;
  auto* refusal = std::get_if<Refusal>(&reply);
  if (refusal == nullptr) return conclude(std::move(reply));
  const bool interrupted = refusal->kind == RefusalKind::kInterrupted;
  maybe_done_ |= interrupted;
  if (refusal->kind != RefusalKind::kUnavailable && !(interrupted && terms_.repeatable))
    return conclude(std::move(reply));
  const Instant now = SteadyClock::now();
  if (now >= give_up_) {
    if (maybe_done_ && !interrupted) refusal->detail += "; the request may have been carried out";
    return conclude(std::move(reply));
  }
  agent_.reset();  // an agent that has no room says so and closes
  pause_ = std::min(2 * pause_, kLongestCallPause);
  due_ = now + pause_;
}

}  // namespace bulkhead::api::inline session
