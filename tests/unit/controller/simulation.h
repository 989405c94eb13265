#pragma once

#include <map>
#include <set>

#include "control/controller/controller.h"
#include "control/controller/state.h"

namespace bulkhead::control {

inline ClusterConfig two_nodes() {
  ClusterConfig config{.licenses = {{"lic", "", 2}}};
  config.nodes = {{.name = "a", .cpus = 4, .memory_mb = 1000, .gres = {{"gpu", "", 2}}},
                  {.name = "b", .cpus = 8, .memory_mb = 2000}};
  config.partitions = {{.name = "main", .nodes = {"a", "b"}, .is_default = true}};
  return config;
}

// Plays the store and the agents.
class Simulation {
 public:
  explicit Simulation(ClusterConfig config = two_nodes()) : config_(std::move(config)) {
    restart();
  }

  void restart() {
    controller_.emplace(config_, 0, snapshot(), now_);
    for (const NodeSpec& node : config_.nodes) register_node(node.name);
  }

  void reconfigure(ClusterConfig config, bool by_restart) {
    config_ = std::move(config);
    if (by_restart) return restart();
    controller_->reconfigure(config_, 0, snapshot());
    for (const NodeSpec& node : config_.nodes) register_node(node.name);
  }

  void reboot(const std::string& node) {
    ++boots_[node];
    std::erase_if(running, [&](const auto& entry) { return entry.first == node; });
    register_node(node);
  }

  void disconnect(const std::string& host) {
    apply(Reported{host, connections_[host], AgentLeft{}});
  }

  void register_node(const std::string& node) {
    Register report{std::to_string(boots_[node]), {}, hardware, abilities};
    for (const auto& [where, attempt] : running) {
      if (where == node) report.attempts.push_back(attempt);
    }
    apply(Reported{node, connections_[node] = ++last_connection_, report});
  }

  Reply ask(Request request, UserId uid = 1000) {
    Facts facts{.user_name = "user" + std::to_string(uid),
                .blobs = {{"s", "#!/bin/sh"}, {"e", ""}}};
    for (const auto& [attempt, job] : stored) {
      const bool is_last = !stored.contains({attempt.job, attempt.number + 1});
      if (job.end_time == 0 || !is_last) continue;
      facts.ended.push_back(summarise_ended(job));
      facts.ended_records.push_back(job);
    }
    apply(Asked{{.node = callers_host, .uid = uid}, std::move(request), std::move(facts)});
    return reply_;
  }

  JobId submit(Resources resources, std::string array = "", std::string dependency = "") {
    const JobSpec spec{.resources = std::move(resources), .work_dir = "/"};
    const Reply reply = ask(Submit{"key", spec, std::move(array), std::move(dependency)});
    const auto* submitted = std::get_if<Submitted>(&reply);
    return submitted != nullptr ? submitted->job : 0;
  }

  // 0 if it is refused.
  JobId submit_spec(JobSpec spec, UserId uid = 1000) {
    if (spec.work_dir.empty()) spec.work_dir = "/";
    const Reply reply = ask(Submit{"key", std::move(spec)}, uid);
    const auto* submitted = std::get_if<Submitted>(&reply);
    return submitted != nullptr ? submitted->job : 0;
  }

  // Its latest attempt.
  const Job& job(JobId id) const { return std::prev(stored.upper_bound({id, UINT32_MAX}))->second; }

  void end_job(JobId id, JobState state = JobState::kCompleted) {
    for (const auto& part : std::set(running)) {
      if (part.second.job == id) end(part, state);
    }
  }

  // In one batch, so that the scheduler sees all of them gone.
  void end_all_at_their_limits(UnixTime seconds_later) {
    now_ += seconds_later;
    for (const auto& [node, attempt] : std::set(running)) {
      if (deadline_of(stored.at(attempt)) > now_) continue;
      running.erase({node, attempt});
      controller_->apply(Reported{node, connections_[node], AttemptEnded{attempt, now_}}, now_);
    }
    apply(TimePassed{});
  }

  UnixTime now() const { return now_; }

  void end(const std::pair<std::string, AttemptId>& part, JobState state) {
    const auto [node, attempt] = running.extract(part).value();
    apply(Reported{node, connections_[node], AttemptEnded{attempt, now_, {state}}});
  }

  void report(const std::string& node, const StepEnded& step) {
    apply(Reported{node, connections_[node], step});
  }

  void report(const std::string& node, const NodeHealth& health) {
    apply(Reported{node, connections_[node], health});
  }

  void report_exit(const std::string& node, const AttemptEnded& record) {
    apply(Reported{node, connections_[node], record});
  }

  void report(const ScriptEnded& ended) { apply(ended); }

  void pass(UnixTime seconds) {
    now_ += seconds;
    apply(TimePassed{});
  }

  std::string reason(JobId id) {
    return std::get<JobPage>(ask(ListJobs{{.jobs = {{id}}}})).jobs.at(0).wait_reason;
  }

  const State& state() const { return controller_->state(); }

  // For what no request does yet.
  void act(const std::function<void(State&)>& change) {
    change(const_cast<State&>(state()));
    apply(TimePassed{});
  }

  std::map<AttemptId, Job> stored;
  std::set<std::pair<std::string, AttemptId>> running;
  std::multiset<std::pair<std::string, AttemptId>> launches;
  std::vector<SendOrder> orders;
  std::vector<MailEvent> mails;
  std::vector<RunScript> scripts;
  std::vector<TimelinePart> timelines;
  std::optional<Hardware> hardware;  // what agents report from now on
  uint32_t abilities = kAllAbilities;
  std::string callers_host;

 private:
  Snapshot snapshot() const {
    Snapshot snapshot;
    for (const auto& [attempt, job] : stored) {
      snapshot.highest_job_id = attempt.job;
    }
    snapshot.for_each_live_job = [this](const auto& take) {
      for (const auto& [attempt, job] : stored) {
        if (job.end_time == 0) take(job);
      }
    };
    for (const auto& [name, record] : node_records_) snapshot.nodes.push_back(record);
    for (const auto& [name, reservation] : reservations_)
      snapshot.reservations.push_back(reservation);
    return snapshot;
  }

  void apply(Event event) {
    controller_->apply(std::move(event), now_);
    do {
      carry_out(controller_->close_batch(now_, true));
    } while (controller_->has_more_to_schedule());
  }

  void carry_out(const Batch& batch) {
    for (const auto& [reservation, removed] : batch.changes.reservations) {
      reservations_[reservation.name] = reservation;
      if (removed) reservations_.erase(reservation.name);
    }
    for (const Job& job : batch.changes.jobs) stored[attempt_of(job)] = job;
    for (const TimelinePart& part : batch.changes.timelines) timelines.push_back(part);
    for (const NodeRecord& record : batch.changes.nodes) node_records_[record.name] = record;
    for (const Effect& effect : batch.effects) {
      if (const auto* reply = std::get_if<SendReply>(&effect)) reply_ = reply->reply;
      if (const auto* mail = std::get_if<SendMail>(&effect)) mails.push_back(mail->event);
      if (const auto* order = std::get_if<SendOrder>(&effect)) orders.push_back(*order);
      if (const auto* script = std::get_if<RunScript>(&effect)) scripts.push_back(*script);
      const auto* launch = std::get_if<SendLaunch>(&effect);
      if (launch == nullptr) continue;
      for (const auto& [node, connection] : connections_) {
        if (connection != launch->to) continue;
        running.emplace(node, attempt_of(*launch->job));
        launches.emplace(node, attempt_of(*launch->job));
      }
    }
  }

  ClusterConfig config_;
  std::map<std::string, Reservation> reservations_;
  std::optional<Controller> controller_;
  UnixTime now_ = 1000;
  std::map<std::string, NodeRecord> node_records_;
  std::map<std::string, int> boots_;
  std::map<std::string, ConnectionId> connections_;
  ConnectionId last_connection_ = 0;
  Reply reply_;
};

}  // namespace bulkhead::control
