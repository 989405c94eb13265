// The options that few jobs have. Most are only kept, to be shown.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/enum_words.h"

namespace bulkhead::inline model {

enum class Kept : uint8_t {
  kUnknown,  // of a later release
  kExtra,
  kNetwork,
  kProfile,
  kSwitches,
  kSwitchWait,  // in seconds
  kLeastCpuFrequency,
  kMostCpuFrequency,
  kCpuGovernor,
  kGpuFrequency,
  kBatchFeatures,
  // What a step asked for, in the words of "scontrol show step".
  kCpusPerTres,
  kMemoryPerTres,
  kTresBinding,
  kTresPerStep,
  kTresPerNode,
  kTresPerSocket,
  kTresPerTask,
};

inline constexpr EnumWord<Kept> kKeptWords[] = {
    {Kept::kExtra, "extra"},
    {Kept::kNetwork, "network"},
    {Kept::kProfile, "profile"},
    {Kept::kSwitches, "switches"},
    {Kept::kSwitchWait, "switch-wait"},
    {Kept::kLeastCpuFrequency, "cpu-freq-min"},
    {Kept::kMostCpuFrequency, "cpu-freq-max"},
    {Kept::kCpuGovernor, "cpu-governor"},
    {Kept::kGpuFrequency, "gpu-freq"},
    {Kept::kBatchFeatures, "batch"},
    {Kept::kCpusPerTres, "cpus-per-tres"},
    {Kept::kMemoryPerTres, "mem-per-tres"},
    {Kept::kTresBinding, "tres-bind"},
    {Kept::kTresPerStep, "tres-per-step"},
    {Kept::kTresPerNode, "tres-per-node"},
    {Kept::kTresPerSocket, "tres-per-socket"},
    {Kept::kTresPerTask, "tres-per-task"},
};
constexpr std::span<const EnumWord<Kept>> words_of(Kept) { return kKeptWords; }

struct KeptOption {
  Kept what = Kept::kUnknown;
  std::string value;
  bool operator==(const KeptOption&) const = default;
};
using KeptOptions = std::vector<KeptOption>;

// Empty if it was not given.
inline std::string value_of(const KeptOptions& options, Kept what) {
  for (const KeptOption& option : options) {
    if (option.what == what) return option.value;
  }
  return {};
}

inline constexpr size_t kMostKeptBytes = 16384;

inline size_t kept_bytes(const KeptOptions& options) {
  size_t bytes = 0;
  for (const KeptOption& option : options) bytes += sizeof option + option.value.size();
  return bytes;
}

// An empty value removes it.
inline void keep_option(KeptOptions& options, Kept what, std::string value) {
  std::erase_if(options, [&](const KeptOption& option) { return option.what == what; });
  if (!value.empty()) options.push_back({what, std::move(value)});
}

}  // namespace bulkhead::inline model
