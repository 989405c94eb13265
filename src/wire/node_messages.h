// What the controller, an agent, its keepers and the local commands say to each other.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "model/cluster.h"
#include "model/node_protocol.h"
#include "model/replies.h"
#include "wire/endpoint.h"
#include "wire/mpi_messages.h"

namespace bulkhead {

// Daemons talk if their ranges of versions overlap. Each passes over the fields and messages that
// it does not know, so only a change that an older daemon must not ignore raises the oldest
// version.
inline constexpr uint32_t kProtocolVersion = 1;
inline constexpr uint32_t kOldestProtocolVersion = 1;

// Between a command and the agent on its host. The agent answers with a Reply.

// An encoded Request. The agent passes it on unread, so it need not know newer fields.
struct Opaque {
  std::string bytes;
  std::string token;  // if there is one, the controller acts for its user, or not at all
};

struct WindowSize {
  uint32_t rows = 0;
  uint32_t columns = 0;
};

// --pty: the terminal that task 0 gets.
struct TerminalSettings {
  WindowSize size;
  std::string modes;  // a struct termios
};

struct TaskCommand {
  std::vector<std::string> words;
};

// srun starts a granted step on one node. Four descriptors come with it: the step's control
// socket, and pipes for its input, output and errors. Reply: Changed, once the keeper has them.
struct AttachStep {
  AttemptId attempt;
  StepId step = 0;
  std::vector<std::string> command;
  std::vector<std::string> environment;
  std::string work_dir;
  Streams streams;                     // an empty name is srun's own stream
  std::optional<uint32_t> input_task;  // none: every task reads the input
  bool label = false;
  bool unbuffered = false;
  ProcessSettings process;
  std::optional<uint32_t> output_task;  // none: every task's output is kept
  std::optional<uint32_t> error_task;
  std::vector<TaskCommand> programs;  // --multi-prog: one for each task on this node
  std::optional<TerminalSettings> terminal;
  std::string cpu_binding;        // as --cpu-bind spells it
  uint32_t threads_per_core = 0;  // that tasks are bound to; 0: all
  uint32_t gpus_per_task = 0;     // 0: see tasks_per_gpu
  uint32_t tasks_per_gpu = 0;     // 0: each task sees all of the step's
  std::string task_prolog;
  std::string task_epilog;
  bool keeps_counts = false;  // --preserve-env
  WarningSignal warning;
  MpiSettings mpi;
  std::string srun_address;  // empty: srun is on this host
};

// sattach joins a running step on one node. Two sockets come with it: one for control, and one on
// which TaskOutput arrives. Reply: Changed.
struct ViewStep {
  StepId step = 0;
};

// sbcast has a file written on one node. Two pipes come with it: one with the file's bytes, and one
// on which a line comes back, empty unless it names an error. Reply: Changed.
struct CopyFile {
  std::string path;
  bool replaces = false;
  bool keeps_times = false;
  uint64_t size = 0;
  uint32_t mode = 0;
  int64_t access_ns = 0;
  int64_t change_ns = 0;
};

struct Visit {
  AttemptId attempt;
  std::variant<ViewStep, CopyFile> body;
};

// Reply: Metered.
struct ReadMeter {
  AttemptId attempt;
  StepId step = 0;
};

// Makes this connection part of a tunnel to FromClient::node; see tunnel_messages.h.
struct OpenTunnel {
  std::string id;
  bool is_new = false;            // no relay has greeted it yet
  uint32_t patience_seconds = 0;  // 0: SlurmdTimeout
};

struct FromClient {
  uint32_t version = kProtocolVersion;
  std::variant<Opaque, AttachStep, ReadMeter, Visit, OpenTunnel> body;
  std::string node;  // whose keeper is meant; empty: this agent's
};

// Between an agent and the controller. An empty frame is a heartbeat.

// An agent's first message. Replies: Welcome, after Directions on TCP; or a Refusal.
struct AgentHello {
  std::string node;  // empty: whichever the host is, if any
  std::string host;
  std::string instance;      // differs between hosts, and between a host's boots
  bool only_relays = false;  // even if the host is a node
  bool wants_files = false;
};

struct FindAgent {
  std::string node;
};

struct ClientRequest {
  uint64_t client = 0;  // a new number for every request
  UserId uid = 0;
  GroupId gid = 0;
  int32_t pid = 0;
  std::string request;
  std::string token;
};

struct ClientGone {
  uint64_t client = 0;
};

// Of all of the node's running jobs, every few seconds while there are any.
struct UseSamples {
  std::vector<UseSample> samples;
};

// Answers a NodeQuestion.
struct NodeAnswer {
  uint64_t question = 0;
  std::variant<Refusal, UseTimeline, LedgerView> body;
};

struct FromAgent {
  uint32_t version = kProtocolVersion;
  std::variant<AgentHello, Register, ClientRequest, ClientGone, StepEnded, AttemptEnded,
               SubmitterGone, NodeHealth, FindAgent, UseSamples, NodeAnswer>
      body;
};

struct Welcome {
  std::string cluster;
  NodeSpec node;  // without a name for a login host
  ContainmentPolicy policy;
  uint32_t nodes_on_host = 1;
  SiteScripts scripts;
  NodeLife life;
  DeviceSettings devices;
  std::string address;  // at which other hosts reach this one; empty: the cluster is on one machine
};

struct FetchedFile {
  std::string name;  // relative to the directory of slurm.conf
  std::string text;
};

// What only an agent that comes over TCP needs to know.
struct Directions {
  std::vector<Endpoint> controllers;
  uint32_t agent_port = 0;     // where it is to listen; 0: nowhere
  uint32_t beat_ms = 0;        // between the agent's heartbeats
  uint32_t controller_ms = 0;  // between the controller's
  std::vector<FetchedFile> files;
};

struct AgentFound {
  std::string node;
  std::optional<Endpoint> endpoint;  // none: there is no such node
};

struct ClientReply {
  uint64_t client = 0;
  std::string reply;
};

// A run of a job's nodes that have as many tasks and CPUs as each other.
struct AlikeShares {
  uint32_t nodes = 0;
  uint32_t tasks = 0;
  uint32_t cpus = 0;
};

struct Launch {
  Job job;
  std::string script;
  std::string environment;  // packed: only the job's first process needs its entries
  // A wide job travels with two of its shares, the first and this node's, and an outline of all.
  std::vector<AlikeShares> outline;
  uint32_t own_index = 0;
};

// The controller has checked that its asker may know.
struct NodeQuestion {
  uint64_t question = 0;
  std::variant<ReadTimeline, ShowLedger> body;
};

struct ToAgent {
  uint64_t epoch = 0;
  std::variant<Welcome, Refusal, ClientReply, Launch, Order, WatchSubmitter, Directions, AgentFound,
               NodeQuestion>
      body;
};

// Between an agent and a keeper.

// Gives a keeper its job. The attempt's locked spool entry comes with it.
struct KeeperStart {
  Launch launch;
  Welcome site;
  std::vector<uint32_t> groups;
  std::vector<uint32_t> host_cpus;  // the host's number for each of the node's; empty: do not bind
  uint64_t jobs_cap_bytes = 0;
  std::string state_directory;
  bool stay = false;   // afterwards, offer to keep another job
  bool drain = false;  // afterwards, reclaim the job's page cache
  NodeDevices devices;
};

// srun's descriptors come with it.
struct AttachFor {
  uint64_t client = 0;
  UserId uid = 0;
  AttachStep request;
  int32_t pid = 0;
};

struct MeterFor {
  uint64_t client = 0;
  UserId uid = 0;
  ReadMeter request;
};

struct VisitFor {
  uint64_t client = 0;
  UserId uid = 0;
  Visit request;
};

// The PAM module's socket comes with it: see wire/login_protocol.h.
struct AdoptFor {
  UserId uid = 0;
};

// From a keeper: its job stalls because this one takes the node's memory. To a keeper: give way.
struct Evict {
  AttemptId attempt;
};

struct ToKeeper {
  std::variant<Order, AttachFor, MeterFor, Evict, KeeperStart, VisitFor, AdoptFor, NodeQuestion>
      body;
};

// A keeper that lost its agent opens a new connection with this.
struct KeeperHello {
  AttemptId attempt;
};

// What processes that cannot be killed still hold, for as long as the keeper stays connected.
struct Lingering {
  NodeShare held;
};

// Its job is over and spooled, and it waits for another KeeperStart.
struct KeeperIdle {};

struct FromKeeper {
  std::variant<KeeperHello, ClientReply, StepEnded, AttemptEnded, Evict, Lingering, KeeperIdle,
               UseSample, NodeAnswer>
      body;
};

// What an attempt has made on its node: enough to clear up after a keeper that was killed.
struct Footprint {
  std::vector<std::string> cgroups;
  std::vector<std::string> files;
  std::optional<UserId> owner;
};

// A spool entry is a sequence of these, each in a frame.
struct SpoolRecord {
  std::variant<Footprint, AttemptEnded> body;
};

// From a step's first process to its keeper, in frames on a pipe.
struct StepReport {
  std::string launch_error;
  std::optional<int32_t> wait_status;  // the worst of the tasks'
  bool cancelled = false;
  std::optional<Leftover> strays;
};

// On a step's control socket.

struct TaskSignal {
  int32_t signal = 0;
  bool cancels = false;  // the step ends as CANCELLED
};

struct TaskExited {
  uint32_t task = 0;
  int32_t wait_status = 0;
};

// The keeper's last word, when every process of the step is gone.
struct StepOver {
  Outcome outcome;
  std::vector<std::string> notices;  // for a job that has no error output of its own
};

// From a keeper to a step's helper, with sattach's two sockets. From a helper to srun, with the one
// for output, if the output goes straight to srun.
struct NewViewer {};

struct TaskOutput {
  uint32_t task = 0;
  bool is_error = false;
  std::string bytes;
};

// From sattach.
struct TaskInput {
  std::optional<uint32_t> task;  // none: every task
  std::string bytes;
};

struct StepControl {
  std::variant<TaskSignal, TaskExited, StepOver, WindowSize, NewViewer, TaskOutput, TaskInput,
               MpiExchange>
      body;
};

}  // namespace bulkhead
