#include "model/dependency.h"

#include <algorithm>

#include "base/scanning.h"
#include "base/text.h"

namespace bulkhead::inline model {
namespace {

bool take_target(std::string_view& text, DependencyKind kind, std::vector<Dependency>& items) {
  Dependency item{.kind = kind};
  if (!take_number(text, item.job) || item.job == 0) return false;
  if (!take_prefix(text, "_*") && take_prefix(text, "_") && !take_number(text, item.task.emplace()))
    return false;
  if (take_prefix(text, "+") && !take_number(text, item.delay_minutes)) return false;
  items.push_back(item);
  return true;
}

bool parse_clause(std::string_view text, std::vector<Dependency>& items) {
  // A bare id is the old way to write afterany.
  if (!text.empty() && text[0] >= '0' && text[0] <= '9') {
    return take_target(text, DependencyKind::kAfterAny, items) && text.empty();
  }
  std::string_view name = take_until(text, ":");
  // Without burst buffers, a job's stage-out is over when it ends.
  if (name == "afterburstbuffer") name = "afterany";
  const auto kind = from_word<DependencyKind>(to_lower(name));
  if (!kind) return false;
  if (kind == DependencyKind::kSingleton) {
    items.push_back({.kind = *kind});
    return text.empty();
  }
  do {
    if (!take_prefix(text, ":") || !take_target(text, *kind, items)) return false;
  } while (!text.empty());
  return true;
}

}  // namespace

std::optional<Dependencies> Dependencies::parse(std::string_view text) {
  Dependencies parsed;
  if (text.empty() || text == "0") return parsed;
  parsed.any_suffices = text.find('?') != std::string_view::npos;
  const std::string_view separator = parsed.any_suffices ? "?" : ",";
  do {
    if (!parse_clause(take_until(text, separator), parsed.items)) return std::nullopt;
  } while (take_prefix(text, separator));
  return parsed;
}

Fulfilment Dependencies::fulfilment() const {
  const auto any = [&](Fulfilment wanted) {
    return std::ranges::find(items, wanted, &Dependency::fulfilment) != items.end();
  };
  const Fulfilment decisive = any_suffices ? Fulfilment::kMet : Fulfilment::kFailed;
  if (items.empty()) return Fulfilment::kMet;
  if (any(decisive)) return decisive;
  if (any(Fulfilment::kOpen)) return Fulfilment::kOpen;
  return any_suffices ? Fulfilment::kFailed : Fulfilment::kMet;
}

std::string Dependencies::to_string() const {
  std::string text;
  if (fulfilment() == Fulfilment::kMet) return text;
  for (const Dependency& item : items) {
    if (item.fulfilment == Fulfilment::kMet) continue;
    if (!text.empty()) text += any_suffices ? '?' : ',';
    text += word_for(item.kind);
    if (item.job != 0) text.append(":").append(std::to_string(item.job));
    if (item.task)
      text.append("_").append(item.task == kEveryTask ? "*" : std::to_string(*item.task));
    if (item.delay_minutes != 0) text.append("+").append(std::to_string(item.delay_minutes));
    text += item.fulfilment == Fulfilment::kFailed ? "(failed)" : "(unfulfilled)";
  }
  return text;
}

}  // namespace bulkhead::inline model
