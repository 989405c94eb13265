#include "front/web/rest/json_outline.h"

#include <stdexcept>

#include "api/views/json/document.h"
#include "base/format.h"

namespace bulkhead::front::inline web {

std::vector<const OutlinedValue*> OutlinedValue::members() const {
  std::vector<const OutlinedValue*> all;
  for (const auto* member = this + 1; member != this + extent; member += member->extent)
    all.push_back(member);
  return all;
}

const OutlinedValue& OutlinedValue::at(std::string_view path) const {
  const size_t slash = path.find('/');
  for (const auto* member = this + 1; member != this + extent; member += member->extent) {
    if (member->name == path.substr(0, slash))
      return slash == path.npos ? *member : member->at(path.substr(slash + 1));
  }
  throw std::out_of_range(format("a document has no member {}", path));
}

std::vector<OutlinedValue> outline_json(std::string_view json) {
  constexpr size_t kShortLine = 16;
  std::vector<OutlinedValue> values;
  values.reserve(json.size() / kShortLine);
  std::vector<size_t> open;
  for (size_t end = 0; (end = json.find('\n')) != json.npos; json.remove_prefix(end + 1)) {
    std::string_view line = json.substr(0, end);
    const size_t indent = api::Document::kIndentWidth * open.size();
    const bool closes = !open.empty() && line[indent - api::Document::kIndentWidth] != ' ';
    if (closes) {
      values[open.back()].extent = values.size() - open.back();
      open.pop_back();
      continue;
    }
    line.remove_prefix(indent);
    if (line.ends_with(',')) line.remove_suffix(1);
    std::string_view name;
    if (!open.empty() && values[open.back()].is_object()) {
      name = line.substr(1, line.find('"', 1) - 1);
      line.remove_prefix(name.size() + std::string_view("\"\": ").size());
    }
    if (line == "{" || line == "[") open.push_back(values.size());
    values.push_back({name, line == "{}" || line == "[]" ? line.substr(0, 1) : line});
  }
  return values;
}

}  // namespace bulkhead::front::inline web
