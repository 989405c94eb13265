// The controller's sockets, timers and commits. Events that are ready together form one batch and
// one transaction, and a batch's replies and orders leave only after its commit. A Server lasts for
// one term as the leader.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>

#include "control/controller/controller.h"
#include "control/server/agents.h"
#include "control/server/candidacy.h"
#include "control/server/event_feed.h"
#include "control/server/figures.h"
#include "control/server/inquiries.h"
#include "control/server/mailer.h"
#include "control/server/roster.h"
#include "control/server/samples.h"
#include "control/server/submit_filter.h"
#include "control/server/tokens.h"
#include "control/server/turns.h"
#include "control/server/wall_clock.h"
#include "control/store/history.h"
#include "control/store/store.h"
#include "io/link.h"
#include "io/user_directory.h"
#include "wire/node_messages.h"
#include "wire/state_paths.h"
#include "wire/wide_launch.h"

namespace bulkhead {

struct ConfigSource {
  std::string path;
  std::vector<std::string> waived;
};

class Server {
 public:
  Server(EventLoop& loop, ConfigSource source, StatePaths paths, Candidacy& candidacy);
  ~Server();

  // Stands by until it may lead.
  Result<> start();
  // Reads the configuration again, to take effect with the next batch. Changes nothing if it fails.
  Result<> reconfigure();
  // Set if the server has stopped the loop because it cannot go on.
  std::optional<Error> end_of_term();

 private:
  // What is read from the configuration's files. Workers hold on to the parts that they use.
  struct Settings {
    std::shared_ptr<const ClusterConfig> cluster;
    std::shared_ptr<SubmitFilter> filter;  // null: there is no job_submit.lua
    std::shared_ptr<const Roster> roster;
  };

  struct PurgeTask;

  // leadership.cpp: the lease and the store
  Result<> take_office();
  Result<> open_store();
  Patience patience() const { return {.is_over = &is_over_}; }
  bool make_room() { return store_->open_reserve(); }
  Result<> keep_room() { return store_->fill_reserve(); }
  bool shows_lost_store(const Register& registration);
  // Nothing may leave or be committed once this is false.
  bool is_leading();
  // From any thread.
  void step_down(const Error& cause);
  void show_pulse();
  void name_controllers(Batch& batch) const;
  Result<> check_same_store(const Settings& next) const;
  void hand_over(ClientId asker, uint32_t index);

  // chores.cpp: backups and purges
  // False if it is not for the store.
  bool take_store_request(const Asked& asked);
  void start_backup(ClientId asker, const std::string& path);
  void plan_purge();
  void continue_purge(const std::shared_ptr<PurgeTask>& task);

  // server.cpp: batches
  Result<> load_state();
  void await_repeated_requests();
  // Tells the controller if the clock has been set.
  UnixTime read_clock();
  void apply(Event event);
  void close_batch_soon();
  void close_batch();
  bool may_start_jobs() const {
    return storage_fault_.empty() && unregistered_.empty() && !awaits_repeated_requests_;
  }
  void finish_commit(const Result<>& outcome);
  void let_go(Batch& batch);
  void recover(const Error& error);
  void watch_storage(const Error& error);
  void arm_wakeup();

  // connections.cpp: what agents send
  Result<> start_listening();
  void drop_connections();
  void receive(ConnectionId id, const Frame& frame);
  void greet(ConnectionId id, AgentHello hello);
  void welcome(ConnectionId id);
  AgentFound locate(const std::string& name);
  void take_report(Reported report);
  Result<> look_up_record(Reported& report);
  void disconnect(ConnectionId id);

  // requests.cpp: a request's way to the controller
  void take_request(ConnectionId id, ClientRequest& message);
  struct Pending;
  void check_token(const std::shared_ptr<Pending>& pending, std::string token);
  void queue_request(const std::shared_ptr<Pending>& pending);

  void begin_request(const std::shared_ptr<Pending>& pending);
  void filter_request(const std::shared_ptr<Asked>& asked);
  void pass_on(Asked& asked, const Decision<>& filtered);
  Result<> gather_facts(Asked& asked);

  // observations.cpp: what the server shows to those who watch
  void take_observation(const Asked& asked);
  // Root, SlurmUser and the cluster's owner, who may use the controller's own rights.
  bool is_trusted(const Asked& asked) const;

  // node_figures.cpp: samples, timelines and ledgers
  void take_samples(const std::string& node, const UseSamples& message);
  void read_timeline(ClientId asker, const Sight& sight, const ReadTimeline& request);
  void show_ledger(ClientId asker, const Sight& sight, const ShowLedger& request);
  void inquire(ClientId asker, const decltype(NodeQuestion::body)& body,
               Inquiries::Inquiry inquiry);

  // upkeep.cpp: reconfiguration
  Result<Settings> read_settings() const;
  Result<> check_may_change_to(const Settings& next) const;
  void take_upkeep_request(const Asked& asked);
  void change_settings();
  void note_registration(ConnectionId id);
  void finish_reconfiguration();

  // effects.cpp: what goes out
  void release(Batch& batch);
  void send(ConnectionId to, decltype(ToAgent::body) body);
  void reply(ClientId to, Reply answer);
  void launch(SendLaunch& effect, std::optional<LaunchWriter>& wide);
  void ask_store(AskStore effect);

  EventLoop& loop_;
  ConfigSource source_;
  Settings settings_;
  StatePaths paths_;

  Candidacy& candidacy_;
  std::atomic<bool> is_over_ = false;
  std::mutex end_mutex_;
  std::optional<Error> end_of_term_;
  Timer pulse_{loop_};
  std::shared_ptr<Lease> lease_;  // null for a local store; it ends after all that it guards

  std::optional<Store> store_;       // the writer's, while a commit is under way
  std::optional<History> look_ups_;  // the loop's
  std::optional<History> history_;   // the reader's
  std::optional<Controller> controller_;
  WallClock clock_;
  std::optional<Batch> committing_;
  bool batch_is_due_ = false;
  std::string storage_fault_;
  Instant doubt_store_until_;  // a new one may stand where another was lost
  std::optional<std::vector<Reported>> deferred_reports_;

  Agents agents_{loop_,
                 {.on_frame = [this](ConnectionId id, const Frame& frame) { receive(id, frame); },
                  .on_loss = [this](ConnectionId id) { disconnect(id); }}};
  Turns turns_{loop_};
  Inquiries inquiries_{loop_};
  Samples samples_;
  std::set<ClientId> waiters_;  // whose requests the controller may keep for later
  size_t reader_load_ = 0;      // requests, and the jobs that they carry
  Figures figures_;
  EventFeed events_{loop_, [this](ClientId to, Reply answer) { reply(to, std::move(answer)); }};

  std::shared_ptr<const std::vector<LuaRecord>> described_partitions_;  // until one changes
  Timer gathering_;
  bool is_gathering_ = false;
  Timer trimming_{loop_};
  Timer wakeup_;
  std::optional<UnixTime> wakeup_time_;
  Timer storage_check_;
  Timer deferral_;
  bool awaits_repeated_requests_ = false;
  Timer repetition_{loop_};

  // A reconfiguration is under way from the first until all nodes have registered again.
  std::optional<Settings> next_settings_;
  std::set<ConnectionId> unregistered_;
  std::vector<ClientId> reconfigurers_;
  Timer registrations_;
  Timer next_purge_;
  bool is_purging_ = false;
  bool has_chore_ = false;  // a backup or a purge that someone waits for

  // Last, so that their threads end before what they use.
  UserDirectory users_;
  Tokens tokens_{loop_};
  Mailer mailer_;

  Workers filterer_{1};
  Workers reader_{1};
  Workers writer_{1};
  Workers copier_{1};
};

}  // namespace bulkhead
