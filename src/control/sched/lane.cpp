#include "control/sched/lane.h"

namespace bulkhead::control::inline sched {
namespace {

constexpr size_t kLongestChunk = 128;

}  // namespace

size_t Lane::chunk_of(const Rank& rank) const {
  const auto ends_before = [&](const std::vector<Entry>& each) { return each.back().rank < rank; };
  return std::ranges::partition_point(chunks_, ends_before) - chunks_.begin();
}

std::vector<Entry>::const_iterator Lane::place_in(const std::vector<Entry>& chunk,
                                                  const Rank& rank) {
  return std::ranges::partition_point(chunk, [&](const Entry& each) { return each.rank < rank; });
}

void Lane::insert(const Entry& entry) {
  if (size_++ == 0) {
    chunks_ = {{entry}};
    shape_ = entry.shape;
    least_size_ = entry.size;
    nodes_ = entry.nodes;
    oldest = entry.rank.since;
    return;
  }
  if (shape_ != entry.shape) shape_.reset();
  least_size_.lower_to(entry.size);
  if (nodes_ != entry.nodes) nodes_ = nullptr;
  oldest = std::min<UnixTime>(oldest, entry.rank.since);

  const auto chunk = chunks_.begin() + std::min(chunk_of(entry.rank), chunks_.size() - 1);
  // Doubling would waste more memory than it saves time.
  if (chunk->size() == chunk->capacity()) chunk->reserve(chunk->size() + chunk->size() / 4 + 1);
  chunk->insert(place_in(*chunk, entry.rank), entry);
  if (chunk->size() <= kLongestChunk) return;
  std::vector<Entry> later(chunk->begin() + kLongestChunk / 2, chunk->end());
  chunk->resize(kLongestChunk / 2);
  chunk->shrink_to_fit();
  chunks_.insert(chunk + 1, std::move(later));
}

Entry Lane::erase(const Rank& rank) {
  const auto chunk = chunks_.begin() + chunk_of(rank);
  const auto place = place_in(*chunk, rank);
  const Entry entry = *place;
  chunk->erase(place);
  --size_;
  if (chunk->size() < chunk->capacity() / 4) chunk->shrink_to_fit();
  if (chunk->empty()) chunks_.erase(chunk);
  return entry;
}

size_t Lane::memory_bytes() const {
  size_t bytes = sizeof(Lane);
  for (const std::vector<Entry>& chunk : chunks_) bytes += chunk.capacity() * sizeof(Entry);
  return bytes;
}

}  // namespace bulkhead::control::inline sched
