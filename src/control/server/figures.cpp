#include "control/server/figures.h"

#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "control/server/request_traits.h"
#include "control/store/database.h"

namespace bulkhead::control::inline server {
namespace {

uint64_t microseconds_since(Instant began) {
  return std::chrono::duration_cast<std::chrono::microseconds>(SteadyClock::now() - began).count();
}

}  // namespace

void Figures::count_request(ClientId from, const Request& request) {
  Tally& tally = requests_[request.index()];
  tally = {traits_of(request).name, tally.count + 1};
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
  for (const auto& [name, count] : requests_) {
    if (count > 0) shown->requests.push_back({format("REQUEST_{}", name), count});
  }
}

}  // namespace bulkhead::control::inline server
