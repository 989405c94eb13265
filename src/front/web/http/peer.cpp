#include "front/web/http/peer.h"

#include <arpa/inet.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <cstring>

#include "wire/endpoint.h"

namespace bulkhead::front::inline web {
namespace {

// `ask` is getsockname or getpeername. Returns the family, which is IPv4 for a mapped address.
uint8_t read_end(const Fd& socket, int (*ask)(int, sockaddr*, socklen_t*), uint32_t (&address)[4],
                 uint16_t& port) {
  union {
    sockaddr any;
    sockaddr_in v4;
    sockaddr_in6 v6{};
  } end;
  socklen_t size = sizeof end;
  ask(socket.get(), &end.any, &size);
  port = end.v6.sin6_port;  // both kinds have it in the same place
  const bool is_v6 = end.any.sa_family == AF_INET6;
  if (is_v6 && !IN6_IS_ADDR_V4MAPPED(&end.v6.sin6_addr)) {
    std::memcpy(address, &end.v6.sin6_addr, sizeof address);
    return AF_INET6;
  }
  address[0] = is_v6 ? end.v6.sin6_addr.s6_addr32[3] : end.v4.sin_addr.s_addr;
  return AF_INET;
}

template <class Body>
struct NetlinkMessage {
  nlmsghdr header;
  Body body;
};

}  // namespace

PeerFinder::PeerFinder()
    : kernel_(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_SOCK_DIAG)) {}

WebPeer PeerFinder::peer_of(const Fd& socket) const {
  NetlinkMessage<inet_diag_req_v2> question{
      {.nlmsg_len = sizeof question,
       .nlmsg_type = SOCK_DIAG_BY_FAMILY,
       .nlmsg_flags = NLM_F_REQUEST},
      {.sdiag_protocol = IPPROTO_TCP,
       .id = {.idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}}};
  inet_diag_sockid& id = question.body.id;
  question.body.sdiag_family = read_end(socket, getpeername, id.idiag_src, id.idiag_sport);
  read_end(socket, getsockname, id.idiag_dst, id.idiag_dport);
  // For a client on another host, the kernel may find a listener on the same port. A socket that
  // has been closed has no inode, and no owner.
  NetlinkMessage<inet_diag_msg> answer{};
  if (send(kernel_.get(), &question, sizeof question, 0) > 0 &&
      recv(kernel_.get(), &answer, sizeof answer, 0) > 0 &&
      answer.header.nlmsg_type == SOCK_DIAG_BY_FAMILY && answer.body.idiag_state != TCP_LISTEN &&
      answer.body.idiag_inode != 0)
    return answer.body.idiag_uid;
  char address[INET6_ADDRSTRLEN] = "";
  inet_ntop(question.body.sdiag_family, id.idiag_src, address, sizeof address);
  return is_loopback(address) ? "localhost" : address;
}

}  // namespace bulkhead::front::inline web
