#include "keeper/spares.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "base/files.h"
#include "base/text.h"

namespace bulkhead {
namespace {

bool move_to_new_name(const std::string& from, const std::string& to) {
  return renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0;
}

bool is_private_and_empty(const std::string& path, UserId owner) {
  const auto directory = open_file(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  struct stat status {};
  return directory && fstat(directory->get(), &status) == 0 && status.st_uid == owner &&
         (status.st_mode & 07777) == 0700 && status.st_size <= status.st_blksize &&
         list_directory(directory->get()).empty();
}

}  // namespace

Spares::~Spares() {
  drop_directory();
  if (cgroups) cgroups->job.remove();
}

std::string Spares::name() const { return format("spare-{}", getpid()); }

bool Spares::keep_directory(const std::string& path, UserId owner) {
  drop_directory();
  const std::string spare = format("{}/bulkhead-spare.{}", parent_of(path), random_text(10));
  if (!is_private_and_empty(path, owner) || !move_to_new_name(path, spare)) return false;
  directory_ = spare;
  owner_ = owner;
  return true;
}

bool Spares::reuse_directory(const std::string& path, UserId owner) {
  if (directory_.empty() || owner != owner_ || !move_to_new_name(directory_, path)) return false;
  directory_.clear();
  return true;
}

void Spares::drop_directory() {
  if (!directory_.empty()) rmdir(std::exchange(directory_, {}).c_str());
}

}  // namespace bulkhead
