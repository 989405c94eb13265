// A tunnel carries one request of a command, and the descriptors that come with it, to a keeper on
// another host:
//
//   command - carrier - agent = TLS = agent - relay - (agent) - keeper
//
// The carrier and the relay hold the descriptors and every byte that has not been acknowledged. The
// agents hold nothing that matters, so they and their connection may go at any time.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "wire/client_messages.h"

namespace bulkhead {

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

// From an agent to its spawner. The socket at which the relay listens comes with it.
struct RelayStart {
  UserId uid = 0;
  std::string state_directory;
  std::string node;
  std::string socket_path;
  std::string command_address;
  uint32_t patience_seconds = 0;
};

// The relay's first word on each connection.
struct RelayHello {
  uint32_t patience_seconds = 0;  // for which either end waits for a new connection
};

// One for each descriptor. A pipe carries bytes one way, and a socket both.
struct LaneShape {
  bool to_node = false;
  bool from_node = false;
};

struct TunnelRequest {
  std::string request;  // an encoded FromClient
  std::vector<LaneShape> lanes;
  uint32_t window_bytes = 0;   // that a lane may have unacknowledged
  uint32_t retry_seconds = 0;  // the command's $BULKHEAD_RETRY_SECONDS
};

struct TunnelReply {
  std::string reply;  // an encoded Reply
};

struct LaneBytes {
  uint32_t lane = 0;
  uint64_t offset = 0;
  std::string bytes;
  bool is_last = false;
};

// All before `offset` has been written to the lane's descriptor.
struct LaneReceipt {
  uint32_t lane = 0;
  uint64_t offset = 0;
  bool is_closed = false;  // and no more can be
};

// The step is over: what its pipes hold now is their end.
struct WindUp {};

// From the command's agent to the relay: the carrier has finished, or is dead.
struct Farewell {};

// From a command to its carrier: stop waiting for nodes that are out of reach.
struct Hurry {};

// From a carrier to its command.
struct CarriedReply {
  uint32_t call = 0;
  std::string reply;
};

struct TunnelLost {
  std::string explanation;
};

// A Refusal comes from one of the agents, which then closes the connection.
struct TunnelMessage {
  std::variant<Refusal, RelayHello, TunnelRequest, TunnelReply, LaneBytes, LaneReceipt, WindUp,
               Farewell>
      body;
};

struct CarrierMessage {
  std::variant<WindUp, Hurry, CarriedReply, TunnelLost> body;
};

}  // namespace bulkhead
