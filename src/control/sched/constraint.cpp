#include "control/sched/constraint.h"

#include <algorithm>

#include "base/scanning.h"
#include "base/text.h"
#include "model/lists.h"

namespace bulkhead::control::inline sched {
namespace {

constexpr int kDeepestNesting = 16;
constexpr std::string_view kSigns = "&,|()[]*";
using Features = std::vector<std::string>;

std::optional<bool> take_expression(std::string_view& text, const Features& features, int depth);

std::optional<bool> take_operand(std::string_view& text, const Features& features, int depth) {
  if (!take_prefix(text, "(")) {
    const std::string_view feature = take_until(text, kSigns);
    return feature.empty() ? std::nullopt : std::optional(holds(features, feature));
  }
  const auto value =
      depth < kDeepestNesting ? take_expression(text, features, depth + 1) : std::nullopt;
  return take_prefix(text, ")") ? value : std::nullopt;
}

std::optional<bool> take_expression(std::string_view& text, const Features& features, int depth) {
  auto value = take_operand(text, features, depth);
  while (value && text.find_first_of("&,|") == 0) {
    const bool either = text.front() == '|';
    text.remove_prefix(1);
    const auto next = take_operand(text, features, depth);
    if (!next) return std::nullopt;
    value = either ? *value || *next : *value && *next;
  }
  return value;
}

bool is_expression(std::string_view text) { return take_expression(text, {}, 0) && text.empty(); }

// At those of `separators` that no parenthesis or bracket encloses.
std::vector<std::string_view> split_terms(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> terms;
  int depth = 0;
  size_t first = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    depth += (text[i] == '(' || text[i] == '[') - (text[i] == ')' || text[i] == ']');
    if (depth != 0 || !holds(separators, text[i])) continue;
    terms.push_back(text.substr(first, i - first));
    first = i + 1;
  }
  terms.push_back(text.substr(first));
  return terms;
}

bool add_count(std::string_view term, bool on_own_nodes, Constraint& constraint) {
  const size_t star = term.rfind('*');
  if (star == std::string_view::npos) return false;
  const auto nodes = parse_number<uint16_t>(term.substr(star + 1));
  constraint.counts.push_back({std::string(term.substr(0, star)), nodes.value_or(0), on_own_nodes});
  return nodes > 0 && is_expression(term.substr(0, star));
}

bool add_brackets(std::string_view inside, Constraint& constraint) {
  const auto is_count = [&](std::string_view term) { return add_count(term, true, constraint); };
  if (holds(inside, '*')) return std::ranges::all_of(split_terms(inside, "&,"), is_count);
  if (!constraint.alternatives.empty()) return false;
  for (const std::string_view term : split_terms(inside, "|")) {
    if (!is_expression(term)) return false;
    constraint.alternatives.emplace_back(term);
  }
  return true;
}

}  // namespace

std::optional<Constraint> Constraint::parse(std::string_view text) {
  if (text.empty() || is_expression(text)) return Constraint{{std::string(text)}};
  Constraint constraint;
  std::vector<std::string> of_every_node;
  for (const std::string_view term : split_terms(text, "&,")) {
    if (is_expression(term)) {
      of_every_node.push_back("(" + std::string(term) + ")");
    } else if (term.starts_with('[') && term.ends_with(']')) {
      if (!add_brackets(term.substr(1, term.size() - 2), constraint)) return std::nullopt;
    } else if (!add_count(term, false, constraint)) {
      return std::nullopt;
    }
  }
  const std::string common = join(of_every_node, "&");
  if (constraint.alternatives.empty()) return Constraint{{common}, std::move(constraint.counts)};
  for (std::string& alternative : constraint.alternatives) {
    if (!common.empty()) alternative.append("&").append(common);
  }
  return constraint;
}

bool satisfies(std::string_view expression, const std::vector<std::string>& features) {
  return expression.empty() || take_expression(expression, features, 0).value_or(false);
}

std::vector<std::string_view> features_in(std::string_view text) {
  std::vector<std::string_view> features;
  for (bool is_count = false; !text.empty();) {
    const std::string_view word = text.substr(0, text.find_first_of(kSigns));
    if (!word.empty() && !is_count) features.push_back(word);
    is_count = word.size() < text.size() && text[word.size()] == '*';
    text.remove_prefix(std::min(word.size() + 1, text.size()));
  }
  return features;
}

}  // namespace bulkhead::control::inline sched
