// What `scontrol ping` and `sdiag` say, and their part of Slurm's documents.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "api/views/json/document.h"
#include "model/replies.h"

namespace bulkhead::api::inline views {

struct Ping {
  std::string host;
  bool is_up = false;
  std::string mode = "primary";
  bool is_primary = true;

  std::string_view state() const { return is_up ? "UP" : "DOWN"; }
};

std::vector<Ping> pings_of(const ClusterView& cluster);
void write_ping(Document& out, const Ping& ping, std::chrono::microseconds latency);

uint64_t whole_mean(uint64_t total, uint64_t count);
uint64_t cycles_per_minute(const Diagnostics& figures);
// Slurm's number for a kind of request. 0 if it has no such kind.
uint32_t request_number(std::string_view kind);
void write_statistics(Document& out, const Diagnostics& figures);

}  // namespace bulkhead::api::inline views
