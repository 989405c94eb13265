// What goes into the controller, and what comes out.
#pragma once

#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "model/changes.h"
#include "model/node_protocol.h"
#include "model/replies.h"

namespace bulkhead::control::inline controller {

// One connection of one agent. Numbers are never used twice, so nothing meant for an old
// connection reaches a new one.
using ConnectionId = uint64_t;

struct ClientId {
  ConnectionId connection = 0;
  uint64_t client = 0;
  auto operator<=>(const ClientId&) const = default;
};

struct Caller {
  ClientId id;
  std::string node;
  UserId uid = 0;
  GroupId gid = 0;
  int32_t pid = 0;
  int64_t host_uptime = 0;
};

// What a request needs from outside the controller. The server finds it out first.
struct Facts {
  std::string user_name;  // the caller's
  std::vector<std::string> group_names;
  std::optional<JobId> earlier_submission;  // with the same key
  std::vector<EndedJob> ended;              // of those that the request's dependencies name
  std::vector<Blob> blobs;                  // the script and the environment
  std::string storage_fault;                // why no new job can be kept at present
  std::vector<Job> ended_records;     // the last attempts of ended jobs, to requeue or to amend
  std::vector<std::string> messages;  // from job_submit.lua
  std::vector<size_t> messages_by_component;  // how many there were after each
  UnixTime token_expiry = 0;                  // 0: the request came without a token
};

struct Asked {
  Caller caller;
  Request request;
  Facts facts;
};

// What PrivateData leaves one caller, for the requests that the server answers itself.
struct Sight {
  bool is_operator = false;
  bool sees_nodes = true;
  std::optional<Visibility> jobs;  // none: all

  bool sees(const JobSpec& spec) const { return !jobs || is_visible(*jobs, spec); }
};

struct CallerLeft {
  ClientId id;
};

struct AgentLeft {};

struct Reported {
  std::string node;
  ConnectionId connection = 0;
  std::variant<Register, StepEnded, AttemptEnded, SubmitterGone, NodeHealth, AgentLeft> report;
  // With the exit record of an attempt that is no longer live: what is stored of it, with its
  // steps.
  Boxed<JobView> record;
};

struct TimePassed {};

// PrologSlurmctld and EpilogSlurmctld.
enum class ControllerScript : uint8_t { kProlog, kEpilog };

struct ScriptEnded {
  AttemptId attempt;
  ControllerScript script = ControllerScript::kProlog;
  std::string failure;  // empty: all of its programs ended well
};

using Event = std::variant<Asked, CallerLeft, Reported, TimePassed, ScriptEnded>;

struct SendReply {
  ClientId to;
  Reply reply;
};

// The store has the answer, or the rest of it.
struct AskStore {
  Caller caller;
  Request request;
  JobPage live_part;
  bool may_read_all = false;  // the caller is an operator
};

struct SendLaunch {
  ConnectionId to = 0;
  std::shared_ptr<const Job> job;  // one copy for all of its nodes
};

struct SendOrder {
  std::vector<ConnectionId> to;  // several share a step's grant, whose size grows with its nodes
  Order order;
};

struct SendWatch {
  ConnectionId to = 0;
  WatchSubmitter watch;
};

struct SendMail {
  Job job;
  MailEvent event = kMailEnd;
  bool for_whole_array = false;
};

// A ScriptEnded follows. It is passed over while that script still runs for the attempt.
struct RunScript {
  std::shared_ptr<const Job> job;
  ControllerScript script = ControllerScript::kProlog;
  bool calls_off = false;  // it is killed instead
};

using Effect =
    std::variant<SendReply, AskStore, SendLaunch, SendOrder, SendWatch, SendMail, RunScript>;

// The effects may happen only once the changes are committed.
struct Batch {
  Changes changes;
  std::vector<Effect> effects;
};

}  // namespace bulkhead::control::inline controller
