#include "control/server/figures.h"

#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "control/server/request_traits.h"
#include "control/store/database.h"
#include "io/log.h"
#include "model/lists.h"

namespace bulkhead::control::inline server {
namespace {

constexpr size_t kMostUsers = 1000;
// A request whose command has gone gets no reply, and so is never taken off the list.
constexpr size_t kMostUnderway = 4096;

uint64_t microseconds_since(Instant began) {
  return std::chrono::duration_cast<std::chrono::microseconds>(SteadyClock::now() - began).count();
}

}  // namespace

void Figures::count_request(const Caller& from, const Request& request) {
  const RequestTraits traits = traits_of(request);
  const Severity severity =
      traits.turn == Turns::Kind::kListing ? Severity::kDebug : Severity::kVerbose;
  if (is_logged(severity))
    log(severity, "REQUEST_{} from user {} on {}", traits.name, from.uid, from.node);
  Tally& tally = requests_[request.index()];
  tally.name = traits.name;
  ++tally.count;
  if (users_.size() < kMostUsers || users_.contains(from.uid)) ++users_[from.uid].count;
  if (underway_.size() == kMostUnderway) underway_.clear();
  if (!traits.may_wait) underway_[from.id] = {SteadyClock::now(), request.index(), from.uid};
  const auto* show = std::get_if<ShowDiagnostics>(&request);
  if (show != nullptr && show->reset) resetter_ = from.id;
}

void Figures::count_reply(ClientId to) {
  const auto request = underway_.extract(to);
  if (!request) return;
  const uint64_t spent_us = microseconds_since(request.mapped().began);
  requests_[request.mapped().kind].total_us += spent_us;
  if (Tally* user = find_in(users_, request.mapped().uid)) user->total_us += spent_us;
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
  count_reply(to);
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
  for (const auto& [name, count, total_us] : requests_) {
    if (count == 0) continue;
    shown->requests.push_back({format("REQUEST_{}", name), count});
    shown->requests_by_kind.push_back({shown->requests.back().name, 0, count, total_us});
  }
  if (shown->hides_users) return;
  for (const auto& [uid, tally] : users_)
    shown->requests_by_user.push_back({"", uid, tally.count, tally.total_us});
}

}  // namespace bulkhead::control::inline server
