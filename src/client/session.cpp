#include "client/session.h"

#include <poll.h>

#include <algorithm>

#include "base/environment.h"
#include "base/files.h"
#include "base/overloaded.h"
#include "base/text.h"
#include "wire/channel.h"
#include "wire/codec.h"
#include "wire/node_messages.h"
#include "wire/state_paths.h"
#include "wire/unix_socket.h"

namespace bulkhead {

struct Session::Call {
  std::string socket;
  std::string frame;
  std::vector<int> descriptors;
  bool repeatable = true;   // does no harm if it is carried out twice
  bool open_ended = false;  // waits for a job, however long that takes
  std::function<std::optional<Refusal>()> reason_to_stop;  // asked between slow tries
};

namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;

constexpr uint32_t kDefaultPatienceSeconds = 30;
constexpr seconds kLeastReplyTime(10);
constexpr milliseconds kSlowPause(64);

seconds patience_from_environment() {
  const std::string text = get_variable("BULKHEAD_RETRY_SECONDS").value_or("");
  return seconds(parse_number<uint32_t>(text).value_or(kDefaultPatienceSeconds));
}

tl::unexpected<Refusal> no_contact(RefusalKind kind, std::string detail) {
  return tl::unexpected(Refusal{kind, kNoContact, std::move(detail)});
}

bool is_repeatable(const Request& request) {
  return std::visit(Overloaded{
                        [](const SignalJobs& signal) { return !signal.signal; },
                        [](const ChangeJobs& change) {
                          return change.action < JobAction::kRequeue && !change.edits.added_minutes;
                        },
                        [](const auto&) { return true; },
                    },
                    request);
}

bool is_open_ended(const Request& request) {
  const auto* step = std::get_if<CreateStep>(&request);
  return std::holds_alternative<AwaitJob>(request) || (step != nullptr && step->wait);
}

bool becomes_readable(int fd, milliseconds wait) {
  pollfd watched{fd, POLLIN, 0};
  return poll(&watched, 1, static_cast<int>(wait.count())) > 0;
}

// Tells an outage, which is worth waiting for, from a cluster that is not there.
tl::unexpected<Refusal> explain_connect_error(const Error& error, const StatePaths& paths) {
  if (error.system_code == EACCES) return no_contact(RefusalKind::kDenied, error.message);
  if (exists(paths.controller_pid()) && !exists(paths.stopped_marker())) {
    return no_contact(RefusalKind::kUnavailable, error.message);
  }
  return no_contact(RefusalKind::kInvalid,
                    format("no cluster is up at {}; 'bulkhead up' starts one", paths.root));
}

}  // namespace

Session::Session() : Session(find_state_directory()) {}

Session::Session(std::string state_directory)
    : state_directory_(std::move(state_directory)), patience_(patience_from_environment()) {}

Session::~Session() = default;

Answer<std::string> Session::exchange_once(const Call& call,
                                           std::unique_ptr<Channel>& agent) const {
  if (call.frame.size() > kLargestRequest) {
    return tl::unexpected(
        Refusal{.message = format("The request is larger than {} MB", kLargestRequest >> 20)});
  }
  if (!agent) {
    auto socket = connect_to(call.socket);
    if (!socket) return explain_connect_error(socket.error(), StatePaths{state_directory_});
    agent = std::make_unique<Channel>(std::move(*socket));
  }
  std::vector<Fd> copies;
  for (const int fd : call.descriptors) copies.push_back(duplicate(fd).value_or(Fd()));
  agent->queue(call.frame, std::move(copies));
  const Instant deadline =
      call.open_ended ? kNever : SteadyClock::now() + std::max(patience_, kLeastReplyTime);
  if (auto frame = agent->receive(deadline, interrupt_)) return std::move(frame->payload);
  agent.reset();
  return no_contact(RefusalKind::kInterrupted,
                    "no reply came, and the request may have been carried out");
}

Reply Session::exchange(const Call& call, std::unique_ptr<Channel>& agent) const {
  Instant give_up = SteadyClock::now() + patience_;
  bool maybe_done = false;
  for (milliseconds pause(2);; pause = std::min(pause * 2, milliseconds(250))) {
    const auto bytes = exchange_once(call, agent);
    Reply reply = !bytes ? bytes.error()
                         : decode<Reply>(*bytes).value_or(
                               Refusal{.message = "The controller's reply cannot be read"});
    auto* refusal = std::get_if<Refusal>(&reply);
    if (refusal == nullptr) return reply;
    const bool interrupted = refusal->kind == RefusalKind::kInterrupted;
    maybe_done |= interrupted;
    if (refusal->kind != RefusalKind::kUnavailable && !(interrupted && call.repeatable)) {
      return reply;
    }
    if (call.reason_to_stop && pause >= kSlowPause) {
      if (auto reason = call.reason_to_stop()) return std::move(*reason);
    }
    if (call.open_ended) give_up = kNever;
    if (SteadyClock::now() >= give_up) {
      if (maybe_done && !interrupted) refusal->detail += "; the request may have been carried out";
      return reply;
    }
    if (becomes_readable(interrupt_, pause)) {
      return Refusal{RefusalKind::kInterrupted, "Interrupted"};
    }
  }
}

Reply Session::exchange(const Request& request) {
  return exchange({.socket = StatePaths{state_directory_}.client_socket(),
                   .frame = encode(FromClient{.body = Opaque{encode(request)}}),
                   .repeatable = is_repeatable(request),
                   .open_ended = is_open_ended(request)},
                  agent_);
}

std::optional<Refusal> Session::explain_end(AttemptId attempt) {
  const auto page = ask<JobPage>(
      ListJobs{.filter = {.jobs = {{.id = attempt.job}}}, .with_recently_ended = true});
  if (!page) return std::nullopt;
  Refusal over{RefusalKind::kAlreadyEnded, "Job/step already completing or completed"};
  for (const JobView& view : page->jobs) {
    const Job& job = view.job;
    if (job.id != attempt.job) continue;
    if (job.attempt == attempt.number && !is_final(job.state)) return std::nullopt;
    if (job.outcome) over.detail = job.outcome->explanation;
    return over;
  }
  return std::nullopt;
}

// An agent cannot tell an attempt that is over from one that has yet to arrive.
Answer<Reply> Session::ask_node(const std::string& node, AttemptId attempt,
                                const FromClient& message, const std::vector<int>& descriptors) {
  std::unique_ptr<Channel> agent;
  Reply reply = exchange({.socket = StatePaths{state_directory_}.agent_socket(node),
                          .frame = encode(message),
                          .descriptors = descriptors,
                          .repeatable = !std::holds_alternative<Visit>(message.body),
                          .reason_to_stop = [&] { return explain_end(attempt); }},
                         agent);
  if (auto* refusal = std::get_if<Refusal>(&reply)) return tl::unexpected(std::move(*refusal));
  return reply;
}

Answer<void> Session::attach(const std::string& node, const AttachStep& request,
                             const std::vector<int>& descriptors) {
  BH_TRY(ask_node(node, request.attempt, {.body = request}, descriptors));
  return {};
}

Answer<void> Session::visit(const std::string& node, const Visit& request,
                            const std::vector<int>& descriptors) {
  BH_TRY(ask_node(node, request.attempt, {.body = request}, descriptors));
  return {};
}

Answer<Usage> Session::read_meters(const Step& step) {
  Usage total;
  for (const NodeShare& share : step.shares) {
    if (share.released) continue;
    BH_LET(const Reply reply,
           ask_node(share.node, step.attempt, {.body = ReadMeter{step.attempt, step.id}}, {}));
    if (const auto* metered = std::get_if<Metered>(&reply)) merge_usage(total, metered->usage);
  }
  return total;
}

}  // namespace bulkhead
