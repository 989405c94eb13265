#include "model/gpu_binding.h"

#include <algorithm>

#include "base/scanning.h"
#include "base/text.h"

namespace bulkhead::inline model {
namespace {

constexpr size_t kMostGpuMasks = 4096;
constexpr uint32_t kBitsInAMask = 64;

std::optional<uint64_t> whole_number_in(std::string_view text, int base) {
  if (take_prefix(text, "0x")) base = 16;
  return parse_number<uint64_t>(text, base);
}

bool read_ratio(std::string_view text, uint32_t& ratio) {
  const uint64_t number = whole_number_in(text, 10).value_or(0);
  ratio = static_cast<uint32_t>(number);
  return number != 0 && number <= UINT16_MAX;
}

// "1,0*2" repeats the second.
bool read_gpu_masks(std::string_view list, bool are_numbers, std::vector<uint64_t>& masks) {
  for (const std::string_view item : split(list, ',')) {
    const size_t star = item.find('*');
    const auto value = whole_number_in(item.substr(0, star), are_numbers ? 10 : 16);
    const uint64_t times =
        star == item.npos ? 1 : whole_number_in(item.substr(star + 1), 10).value_or(0);
    if (!value || (are_numbers ? *value >= kBitsInAMask : *value == 0) || times == 0 ||
        times > kMostGpuMasks - masks.size()) {
      return false;
    }
    masks.insert(masks.end(), times, are_numbers ? uint64_t{1} << *value : *value);
  }
  return !list.empty();
}

}  // namespace

std::vector<uint32_t> GpuBinding::places_of(uint32_t local_task, uint32_t gpus) const {
  std::vector<uint32_t> places;
  if (gpus == 0) return places;
  if (!masks.empty()) {
    const uint64_t mask = masks[local_task % masks.size()];
    for (uint32_t place = 0; place < kBitsInAMask; ++place) {
      if ((mask >> place & 1) == 0) continue;
      if (place >= gpus) return {};
      places.push_back(place);
    }
    return places;
  }
  uint64_t first = 0;
  uint32_t count = gpus;
  if (gpus_per_task != 0) {
    count = std::min(gpus_per_task, gpus);
    first = uint64_t{local_task} * count;
  } else if (tasks_per_gpu != 0) {
    count = 1;
    first = local_task / tasks_per_gpu;
  }
  for (uint32_t i = 0; i < count; ++i) places.push_back((first + i) % gpus);
  return places;
}

std::optional<GpuBinding> parse_gpu_binding(std::string_view text) {
  GpuBinding binding;
  binding.verbose = take_prefix(text, "verbose,");
  binding.wants_closest = text == "closest";
  bool is_sound = binding.wants_closest || text == "none";
  if (take_prefix(text, "single:")) {
    is_sound = read_ratio(text, binding.tasks_per_gpu);
  } else if (take_prefix(text, "per_task:")) {
    is_sound = read_ratio(text, binding.gpus_per_task);
  } else if (take_prefix(text, "map_gpu:")) {
    is_sound = read_gpu_masks(text, true, binding.masks);
  } else if (take_prefix(text, "mask_gpu:")) {
    is_sound = read_gpu_masks(text, false, binding.masks);
  }
  return is_sound ? std::optional(binding) : std::nullopt;
}

}  // namespace bulkhead::inline model
