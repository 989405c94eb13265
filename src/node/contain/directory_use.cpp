#include "node/contain/directory_use.h"

#include <fcntl.h>

namespace bulkhead::node::inline contain {
namespace {

// Read locks: a write lock needs a descriptor for writing, which no directory has.
// Returns the type that the kernel leaves in the request, or F_UNLCK if it refuses.
short ask_for_lock(const Fd& directory, int command, short type) {
  struct flock range {};
  range.l_type = type;
  return fcntl(directory.get(), command, &range) == 0 ? range.l_type : F_UNLCK;
}

}  // namespace

void begin_use(const Fd& directory) { ask_for_lock(directory, F_OFD_SETLK, F_RDLCK); }

void end_use(const Fd& directory) { ask_for_lock(directory, F_OFD_SETLK, F_UNLCK); }

bool is_in_use(const std::string& path) {
  const auto directory = open_file(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  return directory && ask_for_lock(*directory, F_OFD_GETLK, F_WRLCK) != F_UNLCK;
}

}  // namespace bulkhead::node::inline contain
