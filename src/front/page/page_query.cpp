#include "front/page/page_query.h"

#include "base/format.h"
#include "base/text.h"

namespace bulkhead::front::inline page {

std::string PageQuery::take_text(std::string_view name) {
  const auto found = values_.find(name);
  return found == values_.end() ? "" : std::move(values_.extract(found).mapped());
}

api::Answer<uint32_t> PageQuery::take_number(std::string_view name, uint32_t usual, uint32_t least,
                                             uint32_t most) {
  const std::string text = take_text(name);
  if (text.empty()) return usual;
  const auto number = parse_number<uint32_t>(text);
  if (number && *number >= least && *number <= most) return *number;
  return refuse(
      format("{} must be a number from {} to {}, not \"{:.40}\"", name, least, most, text));
}

api::Answer<void> PageQuery::refuse_the_rest() const {
  if (values_.empty()) return {};
  return refuse(format("There is no parameter \"{:.40}\" here", values_.begin()->first));
}

}  // namespace bulkhead::front::inline page
