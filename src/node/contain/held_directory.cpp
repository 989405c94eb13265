#include "node/contain/held_directory.h"

#include <fcntl.h>

#include <utility>

namespace bulkhead::node::inline contain {

HeldDirectory::HeldDirectory(const std::string& path)
    : directory_(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {}

int HeldDirectory::file(std::string_view name, int flags) {
  if (fd() < 0) return -1;
  for (const File& known : files_) {
    if (known.name == name && known.flags == flags) return known.fd.get();
  }
  File opened{std::string(name), flags};
  opened.fd.reset(openat(directory_.get(), opened.name.c_str(), flags | O_CLOEXEC));
  return opened.fd ? files_.emplace_back(std::move(opened)).fd.get() : -1;
}

std::optional<std::string> read_again(int fd) {
  std::string text;
  char block[4096];
  while (true) {
    const ssize_t count = pread(fd, block, sizeof block, static_cast<off_t>(text.size()));
    if (count < 0) return std::nullopt;
    text.append(block, count);
    if (static_cast<size_t>(count) < sizeof block) return text;
  }
}

}  // namespace bulkhead::node::inline contain
