#include "node/keeper/spares.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "base/files.h"
#include "base/text.h"

namespace bulkhead::node::inline keeper {
namespace {

bool move_to_new_name(const std::string& from, const std::string& to) {
  return renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0;
}

bool is_as_made(const std::string& path, UserId owner) {
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0 || status.st_uid != owner ||
      (status.st_mode & 07777) != 0700)
    return false;
  if (S_ISREG(status.st_mode)) return status.st_nlink == 1;
  return S_ISDIR(status.st_mode) && status.st_size <= status.st_blksize &&
         list_directory(path).empty();
}

}  // namespace

bool SpareFile::keep(const std::string& path, UserId owner) {
  drop();
  const std::string spare = format("{}/bulkhead-spare.{}", parent_of(path), random_text(10));
  if (!is_as_made(path, owner) || !move_to_new_name(path, spare)) return false;
  path_ = spare;
  owner_ = owner;
  return true;
}

bool SpareFile::reuse_as(const std::string& path, UserId owner) {
  if (path_.empty() || owner != owner_ || !move_to_new_name(path_, path)) return false;
  path_.clear();
  return true;
}

void SpareFile::drop() {
  if (!path_.empty()) remove(std::exchange(path_, {}).c_str());
}

}  // namespace bulkhead::node::inline keeper
