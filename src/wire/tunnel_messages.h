// A tunnel carries one request of a command, and the descriptors that come with it, to a keeper on
// another host:
//
//   command - command end - agent = TLS = agent - node end - (agent) - keeper
//
// The two ends hold the descriptors and every byte that has not been acknowledged. The agents
// only forward frames, so they and their connection may go at any time.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "wire/client_messages.h"

namespace bulkhead::inline wire {

// This file is in the state directory of a host whose agent can reach other hosts.
inline constexpr const char* kNetworkMarker = "networked";

// The first frame from the command's agent to the node's. All later ones are TunnelMessages, except
// that the agents send each other empty frames to show that they are there.
struct TunnelFor {
  uint32_t version = kProtocolVersion;
  UserId uid = 0;
  std::string node;
  OpenTunnel request;
};

// From an agent to its spawner. The socket at which the node end listens comes with it.
struct NodeEndStart {
  UserId uid = 0;
  std::string state_directory;
  std::string node;
  std::string socket_path;
  std::string command_address;
  uint32_t patience_seconds = 0;
};

// The node end's first word on each connection.
struct NodeEndHello {
  uint32_t patience_seconds = 0;  // for which either end waits for a new connection
};

// One for each descriptor. A pipe carries bytes one way, and a socket both.
struct StreamShape {
  bool to_node = false;
  bool from_node = false;
};

struct TunnelRequest {
  std::string request;  // an encoded FromClient
  std::vector<StreamShape> streams;
  uint32_t window_bytes = 0;   // that a stream may have unacknowledged
  uint32_t retry_seconds = 0;  // the command's $BULKHEAD_RETRY_SECONDS
};

struct TunnelReply {
  std::string reply;  // an encoded Reply
};

struct StreamBytes {
  uint32_t stream = 0;
  uint64_t offset = 0;
  std::string bytes;
  bool is_last = false;
};

// All before `offset` has been written to the stream's descriptor.
struct StreamReceipt {
  uint32_t stream = 0;
  uint64_t offset = 0;
  bool is_closed = false;  // and no more can be
};

// The step is over: what its pipes hold now is their end.
struct WindUp {};

// From the command's agent to the node end: the command end has finished, or is dead.
struct Farewell {};

// From a command to its TunnelProcess: stop waiting for nodes that are out of reach.
struct Hurry {};

// From a TunnelProcess to its command.
struct CallReply {
  uint32_t call = 0;
  std::string reply;
};

struct TunnelLost {
  std::string explanation;
};

// A Refusal comes from one of the agents, which then closes the connection.
struct TunnelMessage {
  std::variant<Refusal, NodeEndHello, TunnelRequest, TunnelReply, StreamBytes, StreamReceipt,
               WindUp, Farewell>
      body;
};

struct TunnelProcessMessage {
  std::variant<WindUp, Hurry, CallReply, TunnelLost> body;
};

}  // namespace bulkhead::inline wire
