#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/enum_words.h"
#include "model/ids.h"

namespace bulkhead::inline model {

enum class DependencyKind : uint8_t {
  kAfter,
  kAfterAny,
  kAfterOk,
  kAfterNotOk,
  kAfterCorr,
  kSingleton,
};

inline constexpr EnumWord<DependencyKind> kDependencyWords[] = {
    {DependencyKind::kAfter, "after"},         {DependencyKind::kAfterAny, "afterany"},
    {DependencyKind::kAfterOk, "afterok"},     {DependencyKind::kAfterNotOk, "afternotok"},
    {DependencyKind::kAfterCorr, "aftercorr"}, {DependencyKind::kSingleton, "singleton"},
};
constexpr auto& words_of(DependencyKind) { return kDependencyWords; }

enum class Fulfilment : uint8_t { kOpen, kMet, kFailed };

// Only in listings, where it prints as "12_*".
inline constexpr uint32_t kEveryTask = UINT32_MAX;

struct Dependency {
  DependencyKind kind = DependencyKind::kAfterAny;
  JobId job = 0;  // an array's id means all of its tasks
  std::optional<uint32_t> task;
  uint32_t delay_minutes = 0;  // after:JOB+MINUTES
  Fulfilment fulfilment = Fulfilment::kOpen;
  bool saw_failure = false;  // in a task of the array that has already ended
};

struct Dependencies {
  std::vector<Dependency> items;
  bool any_suffices = false;  // joined by "?"

  // "afterok:1:2_3,singleton". An empty text has no items.
  static std::optional<Dependencies> parse(std::string_view text);
  Fulfilment fulfilment() const;
  // The items that still hold the job, as "afterok:7(unfulfilled)".
  std::string to_string() const;
};

}  // namespace bulkhead::inline model
