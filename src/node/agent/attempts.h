// The attempts on this node and their keepers. The spool is the truth, and this table follows it.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>

#include "io/link.h"
#include "node/agent/keeper_pool.h"
#include "node/agent/overdue.h"
#include "node/agent/sample_batcher.h"
#include "wire/keeper_messages.h"
#include "wire/node_messages.h"
#include "wire/spool_entry.h"

namespace bulkhead::node::inline agent {

class Attempts {
 public:
  struct Hooks {
    std::function<void(decltype(FromAgent::body))> report;  // to the controller, if it is there
    std::function<void(const ClientReply&)> reply;
    std::function<void(AttemptId)> on_end;
    std::function<void(AttemptId)> on_keeper_done;  // it is idle, or has gone
    std::function<void(std::unique_ptr<Link>)> on_idle_keeper;
    Callback on_withheld_change;
    // An attempt that never started has been dropped. Registering again brings it back.
    Callback on_forgotten;
    std::function<void(const NoRoom&)> on_no_room;
  };

  Attempts(EventLoop& loop, std::string spool, Hooks hooks)
      : loop_(loop), spool_(std::move(spool)), hooks_(std::move(hooks)) {}

  // Finds what an earlier agent left.
  void recover();
  void accept_keeper(Fd socket);

  // False if the attempt is known already. Orders for it are held from now on.
  bool announce(AttemptId attempt) { return entries_.try_emplace(attempt).second; }
  void start(AttemptId attempt, KeeperPool& pool, const std::function<KeeperStart()>& message);
  void obey(const Order& order);
  // Gives back an attempt that has not been started.
  void refuse_launch(AttemptId attempt, std::string why);
  // False if the attempt is not running here.
  bool send(AttemptId attempt, const ToKeeper& message, std::vector<Fd> descriptors = {});

  // The answer goes to the controller.
  void ask_for_timeline(uint64_t question, const ReadTimeline& request);

  // Says again all that the controller has not acknowledged.
  void repeat_reports();
  std::vector<AttemptId> known() const;
  std::vector<AttemptId> running() const;
  NodeShare withheld() const;
  std::string path_of(AttemptId attempt) const;  // in the spool

 private:
  struct Entry {
    bool is_spooled = false;
    bool is_being_cleared = false;
    bool was_told_to_end = false;
    std::unique_ptr<Link> link;
    std::vector<Frame> held;  // for a keeper that is not connected
    std::map<StepId, StepEnded> ended_steps;
    std::optional<AttemptEnded> exit_record;
    bool is_acknowledged = false;
    std::optional<NodeShare> lingering;
    std::set<uint64_t> questions;  // that the keeper has yet to answer
  };

  void connect(AttemptId attempt, std::unique_ptr<Link> link);
  void hear(AttemptId attempt, const Frame& frame);
  void finish(AttemptEnded record);
  void acknowledge(AttemptId attempt, Entry& entry, const Acknowledge& order);
  void inspect(AttemptId attempt);
  void inspect_later();
  void finish_unstarted(AttemptId attempt, Outcome outcome);
  void forget(AttemptId attempt, const std::string& why);
  void rouse_keeper(AttemptId attempt, uint32_t silent_seconds);

  EventLoop& loop_;
  std::string spool_;
  Hooks hooks_;
  std::map<AttemptId, Entry> entries_;
  std::map<Link*, std::unique_ptr<Link>> strangers_;  // keepers yet to say which they are
  SampleBatcher samples_{loop_, [this](UseSamples samples) { hooks_.report(std::move(samples)); }};
  Overdue keepers_{loop_,
                   [this](AttemptId attempt, uint32_t seconds) { rouse_keeper(attempt, seconds); }};
  std::map<AttemptId, uint32_t> failed_starts_;
  Timer inspection_{loop_};
  bool inspection_is_due_ = false;
  Workers cleaners_{2};
};

}  // namespace bulkhead::node::inline agent
