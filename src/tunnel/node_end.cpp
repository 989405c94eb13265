#include "tunnel/node_end.h"

#include <grp.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>

#include "base/files.h"
#include "node/keeper/task.h"
#include "tunnel/node_calls.h"
#include "wire/codec.h"
#include "wire/unix_socket.h"

namespace bulkhead {
namespace {

constexpr size_t kMostLanes = 4;
constexpr uint32_t kLongestRetrySeconds = 600;
constexpr size_t kRequestWrapping = 1024;
constexpr std::chrono::seconds kLookAroundAfter(1);

class Relay {
 public:
  Relay(const RelayStart& start, Fd listener)
      : start_(start), paths_{start.state_directory}, listener_(std::move(listener)) {}

  // The step's helper sees the relay's end as the death of srun.
  void run() {
    while (!is_dismissed_) {
      PollSet set;
      Instant due = watch_call(set);
      lanes_.watch(set);
      if (line_) {
        watch_line(set);
      } else if (const auto again = await_line(set)) {
        due = std::min(due, *again);
      } else {
        return;
      }
      set.add(listener_.get(), POLLIN, [this] { accept_line(); });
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

  void watch_line(PollSet& set) {
    if (reply_ && !std::exchange(reply_is_sent_, true))
      line_->queue(encode(TunnelMessage{TunnelReply{*reply_}}));
    const bool has_told = lanes_.tell(*line_);
    const bool has_more = line_->flush() && (!has_told || line_->unsent_bytes() > 0);
    set.add(line_->fd(), POLLIN | (has_more ? POLLOUT : 0), [this] { hear(); });
  }

  // Nothing if it has waited long enough.
  std::optional<Instant> await_line(PollSet& set) {
    const Instant now = SteadyClock::now();
    const std::chrono::seconds patience(start_.patience_seconds);
    // The carrier of a suspended job is stopped with it, and cannot come back.
    if (job_ && job_->news().is_suspended) give_up_ = now + patience;
    if (give_up_ == kNever) give_up_ = now + patience;
    pollfd caller{listener_.get(), POLLIN, 0};
    if (poll(&caller, 1, 0) > 0) return now;
    if (now >= give_up_ || exists(paths_.stopped_marker())) return std::nullopt;
    const bool looks_around = job_ && now >= lost_since_ + kLookAroundAfter;
    return std::min(now + kLookAroundAfter, looks_around ? job_->watch(set) : kNever);
  }

  void accept_line() {
    Fd socket(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!socket) return;
    line_.emplace(std::move(socket), kLargestRequest + kRequestWrapping);
    line_->queue(encode(TunnelMessage{RelayHello{start_.patience_seconds}}));
    give_up_ = kNever;
    reply_is_sent_ = false;
    lanes_.rewind();
  }

  void hear() {
    const bool is_open = line_->fill();
    while (const auto frame = line_->take()) {
      const auto message = decode<TunnelMessage>(frame->payload);
      if (!message) continue;
      const auto* request = std::get_if<TunnelRequest>(&message->body);
      if (request != nullptr && !call_ && !reply_) {
        if (const Result<> asked = ask(*request); !asked)
          answer(Refusal{.message = asked.error().message});
      }
      if (std::holds_alternative<WindUp>(message->body)) lanes_.end_when_dry();
      is_dismissed_ |= std::holds_alternative<Farewell>(message->body);
      if (!is_refused_ && !lanes_.hear(*message)) is_dismissed_ = true;
    }
    if (is_open) return;
    line_.reset();
    lost_since_ = SteadyClock::now();
  }

  Result<> ask(const TunnelRequest& carried) {
    if (geteuid() != start_.uid) return fail("The node cannot act for user {}", start_.uid);
    auto request = decode<FromClient>(carried.request);
    const auto attempt = request ? attempt_meant_by(*request) : std::nullopt;
    if (!request || !attempt || carried.lanes.size() > kMostLanes ||
        carried.window_bytes > kLargestWindow)
      return fail("The node cannot read this request");
    if (auto* attach = std::get_if<AttachStep>(&request->body))
      attach->srun_address = start_.command_address;
    lanes_ = Lanes(carried.window_bytes);
    std::vector<Fd> for_keeper;
    for (const LaneShape& shape : carried.lanes) {
      BH_LET(for_keeper.emplace_back(), open_lane(shape));
    }
    job_.emplace(paths_, *attempt);
    NodeCalls& call = call_.emplace(*attempt);
    call.add(start_.node, *request, std::move(for_keeper));
    call.start_here(paths_,
                    std::chrono::seconds(std::min(carried.retry_seconds, kLongestRetrySeconds)));
    return {};
  }

  // Returns the keeper's end.
  Result<Fd> open_lane(const LaneShape& shape) {
    if (shape.to_node && shape.from_node) {
      BH_LET(auto ends, make_socket_pair());
      lanes_.add(std::move(ends.first), true, true);
      return std::move(ends.second);
    }
    BH_LET(Pipe pipe, make_pipe());
    lanes_.add(std::move(shape.to_node ? pipe.write_end : pipe.read_end), !shape.to_node,
               shape.to_node);
    return std::move(shape.to_node ? pipe.read_end : pipe.write_end);
  }

  void answer(const Reply& reply) {
    reply_ = encode(reply);
    is_refused_ = std::holds_alternative<Refusal>(reply);
    if (is_refused_) lanes_ = Lanes();
    call_.reset();
  }

  const RelayStart& start_;
  StatePaths paths_;
  Fd listener_;
  std::optional<Channel> line_;
  Instant lost_since_;
  Instant give_up_ = kNever;
  bool is_dismissed_ = false;

  std::optional<NodeCalls> call_;
  std::optional<std::string> reply_;
  bool reply_is_sent_ = false;
  bool is_refused_ = false;
  std::optional<JobWatch> job_;
  Lanes lanes_;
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

void run_relay(const RelayStart& start, Fd listener) {
  prctl(PR_SET_NAME, "bulkhead-relay");
  if (act_for(start.uid)) Relay(start, std::move(listener)).run();
  _exit(0);
}

}  // namespace bulkhead
