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

namespace bulkhead {

inline constexpr uint32_t kProtocolVersion = 1;

// Between a command and the agent on its host. The agent answers with a Reply.

// An encoded Request or Reply. The agent passes it on unread, so it need not know newer fields.
struct Opaque {
  std::string bytes;
};

// srun starts a granted step on one node. Four descriptors come with it: the step's control
// socket, and pipes for its input, output and errors. Reply: Changed, once the keeper has them.
struct AttachStep {
  AttemptId attempt;
  StepId step = 0;
  std::vector<std::string> command;
  std::vector<std::string> environment;
  std::string work_dir;
  Streams streams;  // an empty name is srun's own stream
  std::optional<uint32_t> input_task;  // none: every task reads the input
  bool label = false;
  bool unbuffered = false;
  ProcessSettings process;
};

// The agent answers with a Metered.
struct ReadMeter {
  AttemptId attempt;
  StepId step = 0;
  uint64_t client = 0;  // filled in by the agent
};

struct FromClient {
  uint32_t version = kProtocolVersion;
  std::variant<Opaque, AttachStep, ReadMeter> body;
};

struct Metered {
  uint64_t client = 0;
  std::optional<Usage> usage;  // none: no such step runs here, or it is another user's
};

// Between an agent and the controller.

struct ClientRequest {
  uint64_t client = 0;
  UserId uid = 0;
  GroupId gid = 0;
  int32_t pid = 0;
  std::string request;
};

struct ClientGone {
  uint64_t client = 0;
};

struct FromAgent {
  uint32_t version = kProtocolVersion;
  std::variant<NodeHello, Register, ClientRequest, ClientGone, StepEnded, AttemptEnded,
               SubmitterGone, NodeHealth>
      body;
};

struct Welcome {
  std::string cluster;
  NodeSpec node;
  ContainmentPolicy policy;
  uint32_t nodes_on_host = 1;
};

struct ClientReply {
  uint64_t client = 0;
  std::string reply;
};

// The controller has dropped what it could not commit. The agent registers and reports again.
struct Resync {};

struct Launch {
  Job job;
  std::string script;
  std::vector<std::string> environment;
};

struct ToAgent {
  uint64_t epoch = 0;
  std::variant<Welcome, Refusal, ClientReply, Resync, Launch, Order, WatchSubmitter> body;
};

// Between an agent and a keeper.

// The first message that a new keeper reads.
struct KeeperStart {
  Launch launch;
  Welcome site;
  std::vector<uint32_t> groups;
  std::vector<uint32_t> host_cpus;  // the host's number for each of the node's; empty: do not bind
  uint64_t jobs_cap_bytes = 0;
  std::string state_directory;
};

// srun's descriptors come with it.
struct AttachFor {
  uint64_t client = 0;
  UserId uid = 0;
  AttachStep request;
};

struct MeterFor {
  UserId uid = 0;
  ReadMeter request;
};

struct ToKeeper {
  std::variant<Order, AttachFor, MeterFor> body;
};

// A keeper that lost its agent opens a new connection with this.
struct KeeperHello {
  AttemptId attempt;
};

// The keeper's answer to a client: an encoded Reply or Metered.
struct FromKeeper {
  std::variant<KeeperHello, ClientReply, StepEnded, AttemptEnded> body;
};

// What an attempt has made on its node: enough to clear up after a keeper that was killed.
struct Footprint {
  std::vector<std::string> cgroups;
  std::vector<std::string> directories;
};

// A spool entry is a sequence of these, each in a frame.
struct SpoolRecord {
  std::variant<Footprint, AttemptEnded> body;
};

// On a step's control socket.

struct TaskSignal {
  int32_t signal = 0;
};

struct TaskExited {
  uint32_t task = 0;
  int32_t wait_status = 0;
};

// The keeper's last word, when every process of the step is gone.
struct StepOver {
  Outcome outcome;
};

struct StepControl {
  std::variant<TaskSignal, TaskExited, StepOver> body;
};

}  // namespace bulkhead
