#include "front/cli/run/mpi_coordinator.h"

#include <sys/wait.h>

#include <algorithm>

#include "base/signals.h"
#include "base/text.h"
#include "wire/client_messages.h"
#include "wire/codec.h"

namespace bulkhead::front::inline cli {
namespace {

constexpr size_t kFencePiece = size_t{256} << 10;
constexpr size_t kBytesForEachMember = 100;  // of an open barrier

size_t weight_of(const MpiFence& fence, size_t nodes) {
  return fence.data.size() + (fence.ranks.size() + nodes) * kBytesForEachMember;
}

}  // namespace

MpiCoordinator::MpiCoordinator(const std::vector<std::vector<uint32_t>>& ranks_by_node,
                               bool spares_survivors, size_t most_bytes)
    : spares_survivors_(spares_survivors), most_bytes_(most_bytes) {
  for (const std::vector<uint32_t>& ranks : ranks_by_node) {
    for (const uint32_t rank : ranks) {
      if (rank >= ranks_.size()) ranks_.resize(rank + 1);
      ranks_[rank].node = nodes_.size();
    }
    nodes_.push_back({ranks});
  }
}

void MpiCoordinator::hear(uint32_t node, MpiExchange message) {
  if (!verdict_) std::visit([&](auto& body) { take(node, std::move(body)); }, message.body);
}

void MpiCoordinator::take(uint32_t node, const MpiProgress& progress) {
  if (progress.rank >= ranks_.size() || ranks_[progress.rank].node != node) return;
  Rank& rank = ranks_[progress.rank];
  if (rank.has_exited) {
    // libpmix lets a rank go when it has waited two seconds to be heard.
    if (progress.finished && deserter_ == progress.rank && rank.wait_status == 0) deserter_.reset();
    return;
  }
  in_mpi_ -= rank.is_in_mpi ? 1 : 0;
  rank.is_in_mpi = !progress.finished;
  in_mpi_ += rank.is_in_mpi ? 1 : 0;
  rank.meetings = std::max(rank.meetings, progress.meetings);
  most_meetings_ = std::max(most_meetings_, rank.meetings);
}

void MpiCoordinator::take(uint32_t node, MpiFence part) {
  auto fence = std::ranges::find_if(fences_, [&](const OpenFence& open) {
    return open.all.is_pmix == part.is_pmix && open.all.ranks == part.ranks &&
           open.missing.contains(node);
  });
  if (fence == fences_.end()) {
    OpenFence open{{part.is_pmix, std::move(part.ranks)}, {node}};
    for (const uint32_t rank : open.all.ranks) {
      if (rank < ranks_.size()) open.nodes.insert(ranks_[rank].node);
    }
    for (uint32_t i = 0; open.all.ranks.empty() && i < nodes_.size(); ++i) open.nodes.insert(i);
    if (!hold(weight_of(open.all, open.nodes.size()))) return;
    open.missing = open.nodes;
    fence = fences_.insert(fences_.end(), std::move(open));
    for (const uint32_t member : fence->nodes) {
      if (nodes_[member].is_over) return note_absence(member);
    }
  }
  if (!hold(part.data.size())) return;
  fence->all.data += part.data;
  fence->missing.erase(node);
  if (!fence->missing.empty()) return;
  const MpiFence& all = fence->all;
  held_bytes_ -= weight_of(all, fence->nodes.size());
  for (size_t at = 0; at == 0 || at < all.data.size(); at += kFencePiece) {
    send(fence->nodes, {MpiFence{all.is_pmix, all.ranks, all.data.substr(at, kFencePiece),
                                 at + kFencePiece < all.data.size()}});
  }
  fences_.erase(fence);
}

void MpiCoordinator::take(uint32_t node, const MpiFetch& request) {
  const MpiFetch routed{request.rank, node};
  if (request.rank >= ranks_.size() || nodes_[ranks_[request.rank].node].is_over)
    return send({node}, {MpiFetched{routed}});
  if (fetches_.emplace(request.rank, node).second && hold(kBytesForEachMember))
    send({ranks_[request.rank].node}, {routed});
}

void MpiCoordinator::take(uint32_t, MpiFetched reply) {
  const uint32_t asker = reply.request.asker;
  if (fetches_.erase({reply.request.rank, asker}) == 0) return;
  held_bytes_ -= kBytesForEachMember;
  send({asker}, {std::move(reply)});
}

void MpiCoordinator::take(uint32_t, const MpiAbort& abort) {
  MpiVerdict verdict{printable(abort.cause)};
  // An aborted step must not pass for one that succeeded.
  if (abort.exit_code) verdict.status = std::max(1, *abort.exit_code & 0xff);
  decide(std::move(verdict));
}

void MpiCoordinator::note_exit(uint32_t number, std::optional<int> wait_status) {
  if (number >= ranks_.size()) return;
  Rank& rank = ranks_[number];
  if (std::exchange(rank.has_exited, true)) return;
  rank.wait_status = wait_status;
  if (!earliest_leaver_ || rank.meetings < ranks_[*earliest_leaver_].meetings)
    earliest_leaver_ = number;
  if (!std::exchange(rank.is_in_mpi, false)) return;
  --in_mpi_;
  if (!deserter_ || (ranks_[*deserter_].wait_status == 0 && wait_status != 0)) deserter_ = number;
}

void MpiCoordinator::note_end_of(uint32_t node) {
  if (std::exchange(nodes_[node].is_over, true)) return;
  nodes_[node].unsent.clear();
  for (const uint32_t rank : nodes_[node].ranks) note_exit(rank, std::nullopt);
  std::vector<MpiFetch> in_vain;
  for (const auto& [rank, asker] : fetches_) {
    if (ranks_[rank].node == node) in_vain.push_back({rank, asker});
  }
  for (const MpiFetch& request : in_vain) hear(node, {MpiFetched{request}});
  const auto lacks_it = [&](const OpenFence& fence) { return fence.missing.contains(node); };
  if (std::ranges::any_of(fences_, lacks_it)) note_absence(node);
}

void MpiCoordinator::note_absence(uint32_t node) {
  const uint32_t rank = deserter_.value_or(nodes_[node].ranks.front());
  if (in_mpi_ > 0) decide(blame_absence(rank));
}

bool MpiCoordinator::hold(size_t bytes) {
  held_bytes_ += bytes;
  if (held_bytes_ <= most_bytes_) return true;
  decide({format("the tasks have published more than {} bytes", most_bytes_), 1});
  return false;
}

void MpiCoordinator::send(const std::set<uint32_t>& nodes, MpiExchange message) {
  const std::shared_ptr<const std::string> bytes(
      new std::string(encode(StepControl{std::move(message)})), [this](const std::string* sent) {
        held_bytes_ -= sent->size() + kBytesForEachMember;
        delete sent;
      });
  if (!hold(bytes->size() + kBytesForEachMember)) return;
  for (const uint32_t node : nodes) {
    if (!nodes_[node].is_over) nodes_[node].unsent.push_back(bytes);
  }
}

std::shared_ptr<const std::string> MpiCoordinator::take_for(uint32_t node) {
  auto& unsent = nodes_[node].unsent;
  if (unsent.empty()) return nullptr;
  std::shared_ptr<const std::string> bytes = std::move(unsent.front());
  unsent.pop_front();
  return bytes;
}

void MpiCoordinator::decide(MpiVerdict verdict) {
  if (!verdict_) verdict_ = std::move(verdict);
}

MpiVerdict MpiCoordinator::blame(uint32_t rank, std::string_view circumstance) const {
  const std::optional<int> status = ranks_[rank].wait_status;
  const char* fate = !status ? "was lost" : WIFEXITED(*status) ? "exited" : "was killed";
  return {format("task {} {} {}", rank, fate, circumstance),
          std::max(1, shell_status_of(status.value_or(0)))};
}

MpiVerdict MpiCoordinator::blame_absence(uint32_t rank) const {
  if (ranks_[rank].meetings > 0 || ranks_[rank].wait_status != 0)
    return blame(rank, "while the others wait for it at a barrier");
  return blame(rank,
               "without starting MPI, which the others wait for; use --mpi=none if the tasks are "
               "not one MPI job");
}

std::optional<MpiVerdict> MpiCoordinator::verdict() const {
  if (verdict_ || in_mpi_ == 0) return verdict_;
  if (earliest_leaver_ && ranks_[*earliest_leaver_].meetings < most_meetings_)
    return blame_absence(*earliest_leaver_);
  if (!deserter_ || spares_survivors_) return std::nullopt;
  MpiVerdict verdict = blame(*deserter_, "before MPI_Finalize");
  verdict.can_wait = ranks_[*deserter_].wait_status == 0;
  return verdict;
}

}  // namespace bulkhead::front::inline cli
