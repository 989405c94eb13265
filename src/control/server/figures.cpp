#include "control/server/figures.h"

#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "control/store/database.h"

namespace bulkhead {
namespace {

// In the order of Request, and by Slurm's names where it has the like.
constexpr const char* kRequestNames[] = {
    "REQUEST_SUBMIT_BATCH_JOB",   "REQUEST_JOB_INFO",
    "REQUEST_JOB_HISTORY",        "REQUEST_KILL_JOB",
    "REQUEST_UPDATE_JOB",         "REQUEST_UPDATE_NODE",
    "REQUEST_NODE_INFO",          "REQUEST_JOB_READY",
    "REQUEST_JOB_STEP_CREATE",    "REQUEST_COMPLETE_JOB_ALLOCATION",
    "REQUEST_BATCH_SCRIPT",       "REQUEST_UPDATE_PARTITION",
    "REQUEST_UPDATE_RESERVATION", "REQUEST_EXPLAIN_JOB",
    "REQUEST_STATS_INFO",         "REQUEST_ACCOUNTS",
    "REQUEST_RECONFIGURE",        "REQUEST_OBSERVATION",
    "REQUEST_LOSE_NODE"};
static_assert(std::size(kRequestNames) == std::variant_size_v<Request>);

uint64_t microseconds_since(Instant began) {
  return std::chrono::duration_cast<std::chrono::microseconds>(SteadyClock::now() - began).count();
}

}  // namespace

void Figures::count_request(ClientId from, const Request& request) {
  ++requests_[request.index()];
  const auto* show = std::get_if<ShowDiagnostics>(&request);
  if (show != nullptr && show->reset) resetter_ = from;
}

void Figures::count_slice(Instant began) {
  ++counts_.slices;
  counts_.last_slice_us = microseconds_since(began);
  counts_.longest_slice_us = std::max(counts_.longest_slice_us, counts_.last_slice_us);
  counts_.total_slice_us += counts_.last_slice_us;
}

void Figures::count_commit(Instant began) {
  ++counts_.commits;
  counts_.total_commit_us += microseconds_since(began);
}

void Figures::complete(ClientId to, Reply& reply) {
  if (to == resetter_ && !std::holds_alternative<Refusal>(reply)) *this = {};
  auto* shown = std::get_if<Diagnostics>(&reply);
  if (shown == nullptr) return;
  const std::string status = read_file("/proc/self/status").value_or("");
  shown->resident_bytes = keyed_number(status, "VmRSS").value_or(0) * 1024;
  shown->slices = counts_.slices;
  shown->last_slice_us = counts_.last_slice_us;
  shown->longest_slice_us = counts_.longest_slice_us;
  shown->total_slice_us = counts_.total_slice_us;
  shown->commits = counts_.commits;
  shown->total_commit_us = counts_.total_commit_us;
  shown->memory_bytes.push_back({"store", database_memory_bytes()});
  for (size_t kind = 0; kind < requests_.size(); ++kind) {
    if (requests_[kind] > 0) shown->requests.push_back({kRequestNames[kind], requests_[kind]});
  }
}

}  // namespace bulkhead
