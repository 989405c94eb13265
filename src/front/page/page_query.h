// The parameters of one of the page's requests.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "api/session/session.h"

namespace bulkhead::front::inline page {

// Each is taken once, so that those that nobody took can be refused.
class PageQuery {
 public:
  using Values = std::map<std::string, std::string, std::less<>>;

  explicit PageQuery(Values values = {}) : values_(std::move(values)) {}

  std::string take_text(std::string_view name);  // "" if it was not given
  api::Answer<uint32_t> take_number(std::string_view name, uint32_t usual, uint32_t least,
                                    uint32_t most);
  api::Answer<void> refuse_the_rest() const;

 private:
  Values values_;
};

}  // namespace bulkhead::front::inline page
