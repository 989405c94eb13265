#include "wire/unix_socket.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/files.h"

namespace bulkhead::inline wire {
namespace {

// Makes a socket and binds or connects it. A path too long for sockaddr_un goes through a
// descriptor of its directory.
Result<Fd> socket_at(const std::string& path, int (*attach)(int, const sockaddr*, socklen_t),
                     std::string_view action) {
  sockaddr_un address{.sun_family = AF_UNIX};
  std::string name = path;
  Fd directory;
  if (name.size() >= sizeof address.sun_path) {
    BH_LET(directory, open_file(parent_of(path), O_PATH | O_DIRECTORY));
    name = format("/proc/self/fd/{}/{}", directory.get(), base_name(path));
  }
  name.copy(address.sun_path, sizeof address.sun_path - 1);
  Fd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!socket || attach(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) {
    return fail_errno("cannot {} {}", action, path);
  }
  return socket;
}

}  // namespace

Result<Fd> listen_at(const std::string& path, unsigned mode) {
  unlink(path.c_str());
  BH_LET(Fd socket, socket_at(path, bind, "listen at"));
  if (chmod(path.c_str(), mode) != 0 || listen(socket.get(), SOMAXCONN) != 0) {
    return fail_errno("cannot listen at {}", path);
  }
  return socket;
}

Result<Fd> connect_to(const std::string& path) { return socket_at(path, connect, "connect to"); }

Result<std::pair<Fd, Fd>> make_socket_pair() {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
    return fail_errno("cannot make a socket pair");
  }
  return std::pair(Fd(ends[0]), Fd(ends[1]));
}

Result<Peer> peer_of(int socket) {
  ucred credentials{};
  socklen_t size = sizeof credentials;
  if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &credentials, &size) != 0) {
    return fail_errno("cannot identify a peer");
  }
  return Peer{credentials.uid, credentials.gid, credentials.pid};
}

}  // namespace bulkhead::inline wire
