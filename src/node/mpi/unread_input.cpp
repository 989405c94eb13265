#include "node/mpi/unread_input.h"

#include <sys/stat.h>

#include <algorithm>

#include "base/files.h"
#include "base/text.h"

namespace bulkhead::node::inline mpi {

SocketInodes parse_unread_sockets(std::string_view table) {
  constexpr size_t kState = 3, kQueues = 4, kInode = 9;
  constexpr std::string_view kEstablished = "01", kNothingToRead = ":00000000";
  SocketInodes sockets;
  for (const std::string_view line : split(table, '\n')) {
    const std::vector<std::string_view> words = split_words(line);
    if (words.size() <= kInode || words[kState] != kEstablished ||
        words[kQueues].ends_with(kNothingToRead))
      continue;
    if (const auto inode = parse_number<uint64_t>(words[kInode])) sockets.insert(*inode);
  }
  return sockets;
}

SocketInodes find_unread_sockets() {
  return parse_unread_sockets(read_file("/proc/net/tcp").value_or("") +
                              read_file("/proc/net/tcp6").value_or(""));
}

bool holds_any(pid_t pid, const SocketInodes& sockets) {
  if (sockets.empty()) return false;
  const std::string folder = format("/proc/{}/fd/", pid);
  return std::ranges::any_of(list_directory(folder), [&](const std::string& name) {
    struct stat status {};
    return stat((folder + name).c_str(), &status) == 0 && S_ISSOCK(status.st_mode) &&
           sockets.contains(status.st_ino);
  });
}

}  // namespace bulkhead::node::inline mpi
