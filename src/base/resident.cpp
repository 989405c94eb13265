#include "base/resident.h"

#include <sys/mman.h>

#include <cstdlib>

#include "base/files.h"
#include "base/text.h"

namespace bulkhead::inline base {

bool lock_program_pages(bool with_libraries) {
  bool locked = true;
  const std::string own_path = program_directory() + "/bulkhead";
  const std::string maps = read_file("/proc/self/maps").value_or("");
  for (const std::string_view line : split(maps, '\n')) {
    const auto fields = split_words(line);
    if (fields.size() < 6 || !fields[5].starts_with('/') || !fields[1].starts_with('r')) continue;
    if (!with_libraries && line.find(own_path) == std::string_view::npos) continue;
    char* dash = nullptr;
    const uintptr_t start = std::strtoull(fields[0].data(), &dash, 16);
    const uintptr_t end = std::strtoull(dash + 1, nullptr, 16);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gave this address
    locked &= mlock(reinterpret_cast<void*>(start), end - start) == 0;
  }
  return locked;
}

void lock_own_memory() { mlockall(MCL_CURRENT | MCL_ONFAULT); }

}  // namespace bulkhead::inline base
