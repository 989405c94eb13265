#include "node/contain/directory_use.h"

#include <fcntl.h>

namespace bulkhead::node::inline contain {
namespace {

// Read locks: a write lock needs a descriptor for writing, which no directory has.
bool ask_for_lock(const Fd& directory, int command, short& type) {
  struct flock range {};
  range.l_type = type;
  const bool is_done = fcntl(directory.get(), command, &range) == 0;
  type = range.l_type;
  return is_done;
}

}  // namespace

void begin_use(const Fd& directory) {
  short type = F_RDLCK;
  ask_for_lock(directory, F_OFD_SETLK, type);
}

void end_use(const Fd& directory) {
  short type = F_UNLCK;
  ask_for_lock(directory, F_OFD_SETLK, type);
}

bool is_in_use(const std::string& path) {
  const auto directory = open_file(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  short type = F_WRLCK;
  return directory && ask_for_lock(*directory, F_OFD_GETLK, type) && type != F_UNLCK;
}

}  // namespace bulkhead::node::inline contain
