#include "sched/constraint.h"

namespace bulkhead {
namespace {

constexpr int kDeepestNesting = 16;
using HasFeature = std::function<bool(std::string_view)>;

std::optional<bool> take_expression(std::string_view& text, const HasFeature& has, int depth);

std::optional<bool> take_operand(std::string_view& text, const HasFeature& has, int depth) {
  if (!text.starts_with('(')) {
    const std::string_view feature = text.substr(0, text.find_first_of("&,|()[]*"));
    text.remove_prefix(feature.size());
    return feature.empty() ? std::nullopt : std::optional(has(feature));
  }
  text.remove_prefix(1);
  const auto value = depth < kDeepestNesting ? take_expression(text, has, depth + 1) : std::nullopt;
  if (!text.starts_with(')')) return std::nullopt;
  text.remove_prefix(1);
  return value;
}

std::optional<bool> take_expression(std::string_view& text, const HasFeature& has, int depth) {
  auto value = take_operand(text, has, depth);
  while (value && text.find_first_of("&,|") == 0) {
    const bool either = text.front() == '|';
    text.remove_prefix(1);
    const auto next = take_operand(text, has, depth);
    if (!next) return std::nullopt;
    value = either ? *value || *next : *value && *next;
  }
  return value;
}

}  // namespace

std::optional<bool> satisfies(std::string_view constraint, const HasFeature& has) {
  if (constraint.empty()) return true;
  const auto value = take_expression(constraint, has, 0);
  return constraint.empty() ? value : std::nullopt;
}

}  // namespace bulkhead
