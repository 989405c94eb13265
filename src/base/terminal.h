// What a terminal can show.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace bulkhead::inline base {

struct Look {
  size_t columns = 80;
  bool unicode = false;
  bool colour = false;
};

// For what is written to `fd`. Without a terminal it has no colour, and $COLUMNS or 80 columns.
Look look_of(int fd);
// A terminal that takes escape sequences.
bool is_capable_terminal(int fd);

std::string repeated(std::string_view piece, size_t count);

// The two parts of a bar.
struct DrawnBar {
  std::string full;
  std::string empty;
};

DrawnBar draw_bar(double share, size_t columns, bool unicode);

}  // namespace bulkhead::inline base
