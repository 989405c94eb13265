#pragma once

#include <string>
#include <string_view>
#include <tl/expected.hpp>
#include <vector>

#include "model/policy.h"

namespace bulkhead::inline model {

struct WeightList {
  std::vector<TresWeight> weights;
  std::vector<std::string> uncounted;  // resources that Slurm can weigh, and Bulkhead cannot
};

// "CPU=1,Mem=0.25G,GRES/gpu=2". The error says what was expected.
tl::expected<WeightList, std::string> parse_tres_weights(std::string_view text);

}  // namespace bulkhead::inline model
