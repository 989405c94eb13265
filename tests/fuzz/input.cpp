#include "input.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

namespace bulkhead {

void require(bool holds, const char* promise) {
  if (holds) return;
  std::fprintf(stderr, "not true: %s\n", promise);
  std::abort();
}

bool expands_slowly(std::string_view input) {
  constexpr size_t kMostDigits = 3;
  constexpr size_t kDigitsPastLimit = 8;
  size_t in_name = 0;  // of the longest number in each pair of brackets, together
  size_t longest = 0;
  size_t digits = 0;
  bool inside = false;
  for (const char c : input) {
    digits = inside && c >= '0' && c <= '9' ? digits + 1 : 0;
    longest = std::max(longest, digits);
    if (c == '[' || c == ']') inside = c == '[';
    if (c == ']' && longest < kDigitsPastLimit) in_name += longest;
    if (!inside) longest = 0;
    if (in_name > kMostDigits) return true;
    if (!inside && (c == ',' || c == ' ' || c == '\n')) in_name = 0;
  }
  return false;
}

std::string as_file(std::string_view input) {
  static const int file = memfd_create("input", 0);
  const ssize_t written = pwrite(file, input.data(), input.size(), 0);
  require(written >= 0 && ftruncate(file, written) == 0, "the input can be saved");
  return "/proc/self/fd/" + std::to_string(file);
}

}  // namespace bulkhead

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  bulkhead::fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}
