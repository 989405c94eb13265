#include "model/gpu_binding.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/scanning.h"
#include "base/text.h"
#include "model/lists.h"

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

GpuChoice bits_of(uint64_t mask) {
  GpuChoice places;
  for (uint32_t place = 0; place < kBitsInAMask; ++place) {
    if ((mask >> place & 1) != 0) places.push_back(place);
  }
  return places;
}

// Those with room come first, and of those the near ones. A GPU has room for `room` tasks a round.
GpuChoice take_gpus(uint32_t count, uint32_t room, const GpuChoice& near,
                    std::vector<uint32_t>& loads) {
  GpuChoice places(loads.size());
  std::iota(places.begin(), places.end(), 0);
  std::ranges::stable_sort(places, {}, [&](uint32_t place) {
    return std::pair(loads[place] / room, !holds(near, place));
  });
  places.resize(std::min<size_t>(count, places.size()));
  std::ranges::sort(places);
  for (const uint32_t place : places) ++loads[place];
  return places;
}

}  // namespace

std::optional<std::vector<GpuChoice>> GpuBinding::deal(uint32_t gpus,
                                                       const std::vector<GpuChoice>& near) const {
  std::vector<GpuChoice> dealt;
  std::vector<uint32_t> loads(gpus);
  for (const GpuChoice& beside : near) {
    if (!masks.empty()) {
      dealt.push_back(bits_of(masks[dealt.size() % masks.size()]));
      if (dealt.back().back() >= gpus) return std::nullopt;
    } else if (wants_closest) {
      // As in Slurm, a task that is near none gets the first.
      dealt.push_back(beside.empty() ? GpuChoice{0} : beside);
    } else {
      const uint32_t count = gpus_per_task != 0 ? gpus_per_task : tasks_per_gpu != 0 ? 1 : gpus;
      dealt.push_back(take_gpus(count, std::max(1U, tasks_per_gpu), beside, loads));
    }
  }
  return dealt;
}

std::string_view gpu_part_of(std::string_view tres_binding) {
  for (std::string_view part : split(tres_binding, '+')) {
    if (take_prefix(part, kGpuBindingPrefix)) return part;
  }
  return {};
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
  } else if (take_prefix(text, "map_gpu:") || take_prefix(text, "map:")) {
    is_sound = read_gpu_masks(text, true, binding.masks);
  } else if (take_prefix(text, "mask_gpu:") || take_prefix(text, "mask:")) {
    is_sound = read_gpu_masks(text, false, binding.masks);
  }
  return is_sound ? std::optional(binding) : std::nullopt;
}

}  // namespace bulkhead::inline model
