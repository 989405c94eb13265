// What an agent and the controller say to each other. An empty frame is a heartbeat.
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
#include "wire/protocol_version.h"

namespace bulkhead::inline wire {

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
  int64_t host_uptime = 0;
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
  std::string configuration;  // the path of the host's slurm.conf, which the agent fills in
};

struct FetchedFile {
  std::string name;  // relative to the directory of slurm.conf
  std::string text;
  uint32_t mode = 0;  // of a program
};

// What only an agent that comes over TCP needs to know.
struct Directions {
  std::vector<Endpoint> controllers;
  uint32_t agent_port = 0;     // where it is to listen; 0: nowhere
  uint32_t beat_ms = 0;        // between the agent's heartbeats
  uint32_t controller_ms = 0;  // between the controller's
  std::vector<FetchedFile> files;
  std::vector<FetchedFile> programs;  // those that the files name by relative paths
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
  uint32_t unused_cpus = 0;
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

}  // namespace bulkhead::inline wire
