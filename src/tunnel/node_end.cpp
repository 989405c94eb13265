#include "tunnel/node_end.h"

#include <grp.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>

#include "base/files.h"
#include "base/users.h"
#include "tunnel/node_calls.h"
#include "wire/codec.h"
#include "wire/unix_socket.h"

namespace bulkhead::tunnel {
namespace {

constexpr size_t kMostStreams = 4;
constexpr uint32_t kLongestRetrySeconds = 600;
constexpr size_t kRequestWrapping = 1024;            // room for the TunnelRequest around a request
constexpr std::chrono::seconds kLookAroundAfter(1);  // for a suspended job or a stopped cluster

class NodeEnd {
 public:
  NodeEnd(const NodeEndStart& start, Fd listener)
      : start_(start), paths_{start.state_directory}, listener_(std::move(listener)) {}

  // The step's helper sees this process's exit as the death of srun.
  void run() {
    while (!is_dismissed_) {
      PollSet set;
      Instant due = watch_call(set);
      streams_.watch(set);
      if (connection_) {
        watch_connection(set);
      } else if (const auto again = await_connection(set)) {
        due = std::min(due, *again);
      } else {
        return;
      }
      set.add(listener_.get(), POLLIN, [this] { accept_connection(); });
      set.wait(due);
    }
  }

 private:
  Instant watch_call(PollSet& set) {
    if (!call_) return kNever;
    const Instant due = call_->watch(set);
    if (const std::optional<Reply>& reply = call_->reply(0)) answer(*reply);
    return due;
  }

  void watch_connection(PollSet& set) {
    if (reply_ && !std::exchange(reply_is_sent_, true))
      connection_->queue(encode(TunnelMessage{TunnelReply{*reply_}}));
    const bool has_told = streams_.tell(*connection_);
    const bool has_more = connection_->flush() && (!has_told || connection_->unsent_bytes() > 0);
    set.add(connection_->fd(), POLLIN | (has_more ? POLLOUT : 0), [this] { hear(); });
  }

  // Nothing if it has waited long enough.
  std::optional<Instant> await_connection(PollSet& set) {
    const Instant now = SteadyClock::now();
    const std::chrono::seconds patience(start_.patience_seconds);
    // The command end of a suspended job is stopped with it, and cannot come back.
    if (give_up_ == kNever || (job_ && job_->news().is_suspended)) give_up_ = now + patience;
    pollfd caller{listener_.get(), POLLIN, 0};
    if (poll(&caller, 1, 0) > 0) return now;
    if (now >= give_up_ || exists(paths_.stopped_marker())) return std::nullopt;
    const bool looks_around = job_ && now >= lost_since_ + kLookAroundAfter;
    return std::min(now + kLookAroundAfter, looks_around ? job_->watch(set) : kNever);
  }

  void accept_connection() {
    Fd socket(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!socket) return;
    connection_.emplace(std::move(socket), kLargestRequest + kRequestWrapping);
    connection_->queue(encode(TunnelMessage{NodeEndHello{start_.patience_seconds}}));
    give_up_ = kNever;
    reply_is_sent_ = false;
    streams_.rewind();
  }

  void hear() {
    const bool is_open = connection_->fill();
    while (const auto frame = connection_->take()) {
      const auto message = decode<TunnelMessage>(frame->payload);
      if (!message) continue;
      const auto* request = std::get_if<TunnelRequest>(&message->body);
      if (request != nullptr && !call_ && !reply_) {
        if (const Result<> asked = ask(*request); !asked)
          answer(Refusal{.message = asked.error().message});
      }
      if (std::holds_alternative<WindUp>(message->body)) streams_.end_when_dry();
      is_dismissed_ |= std::holds_alternative<Farewell>(message->body);
      if (!is_refused_ && !streams_.hear(*message)) is_dismissed_ = true;
    }
    if (is_open) return;
    connection_.reset();
    lost_since_ = SteadyClock::now();
  }

  Result<> ask(const TunnelRequest& remote) {
    if (geteuid() != start_.uid) return fail("The node cannot act for user {}", start_.uid);
    auto request = decode<FromClient>(remote.request);
    const auto attempt = request ? attempt_meant_by(*request) : std::nullopt;
    if (!request || !attempt || remote.streams.size() > kMostStreams ||
        remote.window_bytes > kLargestWindow)
      return fail("The node cannot read this request");
    if (auto* attach = std::get_if<AttachStep>(&request->body))
      attach->srun_address = start_.command_address;
    streams_ = TunnelStreams(remote.window_bytes);
    std::vector<Fd> for_keeper;
    for (const StreamShape& shape : remote.streams) {
      BH_LET(for_keeper.emplace_back(), open_stream(shape));
    }
    job_.emplace(paths_, *attempt);
    NodeCalls& call = call_.emplace(*attempt);
    call.add(start_.node, *request, std::move(for_keeper));
    call.start_here(paths_,
                    std::chrono::seconds(std::min(remote.retry_seconds, kLongestRetrySeconds)));
    return {};
  }

  // Returns the keeper's end.
  Result<Fd> open_stream(const StreamShape& shape) {
    if (shape.to_node && shape.from_node) {
      BH_LET(auto ends, make_socket_pair());
      streams_.add(std::move(ends.first), true, true);
      return std::move(ends.second);
    }
    BH_LET(Pipe pipe, make_pipe());
    streams_.add(std::move(shape.to_node ? pipe.write_end : pipe.read_end), !shape.to_node,
                 shape.to_node);
    return std::move(shape.to_node ? pipe.read_end : pipe.write_end);
  }

  void answer(const Reply& reply) {
    reply_ = encode(reply);
    is_refused_ = std::holds_alternative<Refusal>(reply);
    if (is_refused_) streams_ = TunnelStreams();
    call_.reset();
  }

  const NodeEndStart& start_;
  StatePaths paths_;
  Fd listener_;
  std::optional<Channel> connection_;
  Instant lost_since_;
  Instant give_up_ = kNever;
  bool is_dismissed_ = false;

  std::optional<NodeCalls> call_;
  std::optional<std::string> reply_;
  bool reply_is_sent_ = false;
  bool is_refused_ = false;
  std::optional<api::JobWatch> job_;
  TunnelStreams streams_;
};

// The effective id is the one that the agent sees, and that owns the pipes. The real one keeps the
// user from signalling this process. A user namespace may have no id to spare.
bool act_for(UserId user) {
  constexpr uint32_t kNoOne = UINT32_MAX - 1;
  constexpr uint32_t kNoGroup = 65534;
  if (geteuid() != 0 || user == 0) return true;
  return setgroups(0, nullptr) == 0 && (setgid(kNoOne) == 0 || setgid(kNoGroup) == 0) &&
         (give_up_root(user, kNoOne) || give_up_root(user, user));
}

}  // namespace

void run_node_end(const NodeEndStart& start, Fd listener) {
  prctl(PR_SET_NAME, "bulkhead-relay");
  if (act_for(start.uid)) NodeEnd(start, std::move(listener)).run();
  _exit(0);
}

}  // namespace bulkhead::tunnel
