// The values in a Document's JSON, found without decoding or copying them.
#pragma once

#include <string_view>
#include <vector>

namespace bulkhead::front::inline web {

// What a value holds follows it in its outline, so it means something only there.
struct OutlinedValue {
  std::string_view name;     // "" in a list
  std::string_view literal;  // as it was written; of an object or a list, only the first bracket
  size_t extent = 1;         // itself, and all that it holds

  bool is_object() const { return literal == "{"; }
  bool is_list() const { return literal == "["; }
  // A text without its quotes, and with its escapes.
  std::string_view unquoted() const { return literal.substr(1, literal.size() - 2); }
  // Those of an object or of a list.
  std::vector<const OutlinedValue*> members() const;
  // The member at a path such as "nodes/count". The value must be there.
  const OutlinedValue& at(std::string_view path) const;
};

// The outermost object comes first. It relies on the Document's layout, of one value to a line.
std::vector<OutlinedValue> outline_json(std::string_view json);

}  // namespace bulkhead::front::inline web
