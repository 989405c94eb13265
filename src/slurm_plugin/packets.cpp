#include "slurm_plugin/packets.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstring>

#include "base/text.h"

namespace bulkhead::slurm_plugin {
namespace {

constexpr size_t kLargestPacket = 16384;
constexpr size_t kMostDescriptors = 2;
constexpr size_t kControlBytes = CMSG_SPACE(kMostDescriptors * sizeof(int));

Result<Fd> packet_socket(const std::string& path, int (*attach)(int, const sockaddr*, socklen_t)) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  Fd fd(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!fd || attach(fd.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0)
    return fail_errno("cannot use the socket {}", path);
  return fd;
}

}  // namespace

std::string slurm_step_name(uint32_t step) {
  if (step == kSlurmBatchStep) return "batch";
  if (step == kSlurmExternStep) return "extern";
  return step == kSlurmInteractiveStep ? "interactive" : std::to_string(step);
}

Result<Fd> listen_for_packets(const std::string& path) {
  unlink(path.c_str());
  BH_LET(Fd fd, packet_socket(path, bind));
  if (listen(fd.get(), SOMAXCONN) != 0) return fail_errno("cannot listen at {}", path);
  return fd;
}

Result<Fd> connect_for_packets(const std::string& path) { return packet_socket(path, connect); }

Result<std::pair<Fd, Fd>> make_packet_pair() {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
    return fail_errno("cannot make a socket pair");
  return std::pair(Fd(ends[0]), Fd(ends[1]));
}

Result<> send_packet(int socket, const std::vector<std::string>& words,
                     const std::vector<int>& descriptors) {
  std::string bytes;
  for (const std::string& word : words) {
    if (bytes.size() + word.size() < kLargestPacket) bytes.append(word).push_back('\0');
  }
  iovec data{bytes.data(), bytes.size()};
  alignas(cmsghdr) char control[kControlBytes] = {};
  msghdr message{.msg_iov = &data, .msg_iovlen = 1};
  if (!descriptors.empty() && descriptors.size() <= kMostDescriptors) {
    const size_t size = descriptors.size() * sizeof(int);
    message.msg_control = control;
    message.msg_controllen = CMSG_SPACE(size);
    auto* header = reinterpret_cast<cmsghdr*>(control);
    header->cmsg_len = CMSG_LEN(size);
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(header), descriptors.data(), size);
  }
  if (sendmsg(socket, &message, MSG_NOSIGNAL) < 0) return fail_errno("the job's watcher is gone");
  return {};
}

Result<Packet> receive_packet(int socket, Instant deadline) {
  pollfd wanted{socket, POLLIN, 0};
  while (poll(&wanted, 1, milliseconds_until(deadline)) <= 0) {
    if (SteadyClock::now() >= deadline) return fail("the job's watcher did not answer in time");
  }
  std::string bytes(kLargestPacket, '\0');
  iovec data{bytes.data(), bytes.size()};
  alignas(cmsghdr) char control[kControlBytes] = {};
  msghdr message{
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
  const ssize_t count = recvmsg(socket, &message, MSG_CMSG_CLOEXEC);
  if (count <= 0) return fail("the job's watcher is gone");
  Packet packet;
  if (const cmsghdr* header = CMSG_FIRSTHDR(&message)) {
    for (size_t at = 0; CMSG_LEN(at) < header->cmsg_len; at += sizeof(int)) {
      int fd = -1;
      std::memcpy(&fd, CMSG_DATA(header) + at, sizeof fd);
      packet.descriptors.emplace_back(fd);
    }
  }
  for (const std::string_view word : split(std::string_view(bytes).substr(0, count - 1), '\0'))
    packet.words.emplace_back(word);
  return packet;
}

Result<Packet> ask_watcher(int socket, const std::vector<std::string>& words, uint32_t seconds) {
  BH_TRY(send_packet(socket, words));
  BH_LET(Packet reply, receive_packet(socket, SteadyClock::now() + std::chrono::seconds(seconds)));
  if (!reply.word(0).empty()) return fail("{}", reply.word(0));
  return reply;
}

}  // namespace bulkhead::slurm_plugin
