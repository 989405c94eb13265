#include "front/cli/listing/row_order.h"

#include <algorithm>

namespace bulkhead::front::inline cli {

namespace {

constexpr size_t kLongestKey = (size_t{1} << 24) - 1;

}  // namespace

void RowOrder::add_cell(const api::Cell& cell) {
  const size_t width = descending_.size();
  varies_.resize(width);
  const Key* above = keys_.size() >= width ? &keys_[keys_.size() - width] : nullptr;
  if (above != nullptr && above->rank == cell.rank && text_of(*above) == cell.text) {
    keys_.push_back(Key(*above));
    return;
  }
  if (above != nullptr) varies_[keys_.size() % width] = 1;
  keys_.push_back({cell.rank, texts_.size(), std::min(cell.text.size(), kLongestKey)});
  texts_ += cell.text;
}

void RowOrder::sort(std::vector<uint32_t>& rows) const {
  const size_t width = descending_.size();
  std::vector<size_t> telling;
  for (size_t key = 0; key < varies_.size(); ++key) {
    if (varies_[key] != 0) telling.push_back(key);
  }
  const auto precedes = [&](uint32_t first, uint32_t second) {
    for (const size_t key : telling) {
      const Key& a = keys_[first * width + key];
      const Key& b = keys_[second * width + key];
      const auto order = a.rank != b.rank ? a.rank <=> b.rank : text_of(a) <=> text_of(b);
      if (std::is_neq(order)) return std::is_lt(order) != (descending_[key] != 0);
    }
    return false;
  };
  if (!std::ranges::is_sorted(rows, precedes)) std::ranges::stable_sort(rows, precedes);
}

}  // namespace bulkhead::front::inline cli
