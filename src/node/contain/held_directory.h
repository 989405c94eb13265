// A cgroup's directory and its files, kept open. Finding a file by its path costs the kernel
// several times what reading it does, and a descriptor also outlasts a change of the name.
#pragma once

#include <unistd.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.h"

namespace bulkhead::node::inline contain {

class HeldDirectory {
 public:
  explicit HeldDirectory(const std::string& path);

  // Negative if it could not be opened. Likewise in a child process, which closes what it inherits.
  int fd() const { return getpid() == owner_ ? directory_.get() : -1; }
  // Opens the file on the first call. Negative if that fails, or if fd() is.
  int file(std::string_view name, int flags);

 private:
  struct File {
    std::string name;
    int flags;
    Fd fd;
  };

  pid_t owner_ = getpid();
  Fd directory_;
  std::vector<File> files_;
};

// What the file says now. Not for a list of processes, of which v1 keeps a copy while it is open.
std::optional<std::string> read_again(int fd);

}  // namespace bulkhead::node::inline contain
