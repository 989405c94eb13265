#include "node/agent/allowances.h"

#include <algorithm>

namespace bulkhead::node::inline agent {
namespace {

constexpr size_t kMostKeeperCalls = 256;
constexpr size_t kMostDials = 1024;
constexpr size_t kMostCallBytes = size_t{64} << 20;
constexpr std::chrono::seconds kBurst(1);

}  // namespace

bool Allowances::take_connection(uint32_t uid) {
  Use& use = users_[uid];
  if (use.connections >= free_connections_) return false;
  ++use.connections;
  --free_connections_;
  return true;
}

void Allowances::return_connection(uint32_t uid) {
  --users_[uid].connections;
  ++free_connections_;
}

bool Allowances::take_call(uint32_t uid, Call kind, size_t bytes) {
  Use& use = users_[uid];
  const size_t most = kind == Call::kKeeper ? kMostKeeperCalls : kMostDials;
  if (use.calls[kind] >= most || use.call_bytes + bytes > kMostCallBytes) return false;
  ++use.calls[kind];
  use.call_bytes += bytes;
  return true;
}

void Allowances::return_call(uint32_t uid, Call kind, size_t bytes) {
  Use& use = users_[uid];
  --use.calls[kind];
  use.call_bytes -= bytes;
}

Instant Allowances::book(uint32_t uid, std::chrono::microseconds cost, Instant now) {
  Instant& booked_until = users_[uid].booked_until;
  booked_until = std::max(booked_until, now) + cost;
  return booked_until - kBurst;
}

}  // namespace bulkhead::node::inline agent
