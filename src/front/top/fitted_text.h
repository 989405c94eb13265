// Text measured in a terminal's columns, by the process's locale. Whatever a terminal might obey,
// or give another width than we do, becomes "?".
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "api/views/styled_text.h"

namespace bulkhead::front::inline top {

struct FittedText {
  std::string text;
  size_t columns = 0;
  size_t bytes_taken = 0;
};

// As much of the text as fits.
FittedText fit_text(std::string_view text, size_t columns);
// Exactly that wide. A text that is cut ends in "~".
std::string padded_text(std::string_view text, size_t columns, bool to_the_right = false);
api::TextLine clip_line(const api::TextLine& line, size_t columns);
size_t columns_of(const api::TextLine& line);
// At spaces, where there are any.
std::vector<std::string> wrap_text(std::string_view text, size_t columns);

}  // namespace bulkhead::front::inline top
