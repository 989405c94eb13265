#include "base/spelling.h"

#include <algorithm>
#include <numeric>
#include <string>

#include "base/text.h"

namespace bulkhead::inline base {
namespace {

// The fewest letters to add, drop, change or swap with a neighbour.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> older(b.size() + 1), previous(b.size() + 1), row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    older.swap(previous);
    previous.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t change = a[i - 1] == b[j - 1] ? 0 : 1;
      row[j] = std::min({previous[j] + 1, row[j - 1] + 1, previous[j - 1] + change});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::optional<std::string_view> closest_word(std::string_view typed,
                                             const std::vector<std::string_view>& known) {
  constexpr size_t kLongestWord = 64;
  if (typed.size() > kLongestWord) return std::nullopt;
  const std::string lower = to_lower(typed);
  std::optional<std::string_view> best;
  size_t to_beat = std::clamp<size_t>(typed.size() / 3, 1, 3) + 1;
  for (const std::string_view word : known) {
    const size_t distance = edit_distance(lower, to_lower(word));
    if (distance >= to_beat) continue;
    best = word;
    to_beat = distance;
  }
  return best;
}

}  // namespace bulkhead::inline base
