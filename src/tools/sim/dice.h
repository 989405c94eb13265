#pragma once

#include <cstdint>
#include <iterator>
#include <random>

namespace bulkhead::tools::inline sim {

// A seed gives the same throws everywhere, which the standard's distributions do not promise.
class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  uint32_t below(uint64_t bound) { return static_cast<uint32_t>(engine_() % bound); }
  uint32_t between(uint32_t least, uint32_t most) { return least + below(most - least + 1); }
  bool one_in(uint32_t count) { return below(count) == 0; }

  template <class Container>
  auto& pick(Container& items) {
    return *std::next(std::begin(items), below(std::size(items)));
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace bulkhead::tools::inline sim
