#include <gtest/gtest.h>
#include <poll.h>
#include <sys/socket.h>

#include <vector>

#include "front/web/http/connection_table.h"
#include "front/web/http/quota.h"

namespace bulkhead::front {
namespace {

TEST(WebTarget, UndoesEscapes) {
  const WebRequest request = parse_web_target("/a%20b+c/%2?x=1+%2B&&y&x=a=%zz%41&=z#part");
  EXPECT_EQ(request.path, "/a b+c/%2");
  EXPECT_EQ(request.query, (decltype(request.query){{"x", "1 +"}, {"x", "a=%zzA"}, {"y", ""}}));
}

TEST(WebQuota, BoundsEachUserAndAll) {
  WebQuota quota({3, {.status = 429}}, {5, {.status = 503}});
  WebQuota::Share first(quota, 1), other(quota, 2);
  EXPECT_TRUE(first.grow_to(2));
  {
    WebQuota::Share second(quota, 1);
    EXPECT_EQ(second.grow_to(2).error().status, 429);
    EXPECT_TRUE(second.grow_to(1));
    EXPECT_EQ(other.grow_to(3).error().status, 503);
  }
  EXPECT_TRUE(other.grow_to(3));
}

// A client's first byte says how its connection behaves. The server says "+" once it does.
class ConnectionTableTest : public testing::Test {
 protected:
  enum Kind : char { kIdle, kIdleWithToken, kBusy, kEndless };

  static void serve(WebConnection& connection) {
    const int socket = connection.socket().get();
    char kind = 0;
    recv(socket, &kind, 1, 0);
    connection.has_shown_token = kind != kIdle;
    connection.is_endless = kind == kEndless;
    connection.set_grace({});
    if (kind != kBusy) connection.begin_waiting();
    send(socket, "+", 1, MSG_NOSIGNAL);
    recv(socket, &kind, 1, 0);
    connection.is_done = true;
  }

  size_t connect(uid_t peer, Kind kind) {
    int ends[2];
    EXPECT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    send(clients_.emplace_back(ends[0]).get(), &kind, 1, 0);
    table_.add(peer, Fd(ends[1]));
    return clients_.size() - 1;
  }
  void await_service(size_t client) {
    pollfd reply{clients_[client].get(), POLLIN, 0};
    do table_.advance();
    while (poll(&reply, 1, 10) == 0);
    EXPECT_FALSE(is_closed(client));
  }
  size_t served(uid_t peer, Kind kind) {
    const size_t client = connect(peer, kind);
    await_service(client);
    return client;
  }
  bool is_closed(size_t client) const {
    pollfd end{clients_[client].get(), POLLRDHUP, 0};
    return poll(&end, 1, 0) > 0;
  }
  bool has_waiters() { return table_.advance() != kNever; }

  ConnectionTable table_{serve, {.served = 4, .served_per_peer = 2, .waiting = 3}};
  std::vector<Fd> clients_;  // closed first, which ends the threads
};

TEST_F(ConnectionTableTest, APeerBeyondItsShareWaitsAlone) {
  served(1, kEndless);
  const size_t first = served(1, kBusy);
  served(1, kBusy);
  const size_t third = connect(1, kBusy);
  EXPECT_TRUE(has_waiters());
  served(2, kBusy);
  clients_[first].reset();
  await_service(third);
}

TEST_F(ConnectionTableTest, APeerDisplacesItsOwnAndThoseWithoutATokenFirst) {
  const size_t other = served(2, kIdle);
  const size_t known = served(1, kIdleWithToken);
  const size_t stranger = served(1, kIdle);
  served(1, kBusy);
  EXPECT_TRUE(is_closed(stranger));
  EXPECT_FALSE(is_closed(known));
  served(1, kBusy);
  EXPECT_TRUE(is_closed(known));
  EXPECT_FALSE(is_closed(other));
}

TEST_F(ConnectionTableTest, WhenAllIsTakenTheLargestPeerGivesWay) {
  const size_t small = served(1, kIdle);
  const size_t stream = served(2, kEndless);
  const size_t oldest = served(2, kIdle);
  served(2, kIdle);
  served(3, kBusy);
  EXPECT_TRUE(is_closed(oldest));
  EXPECT_FALSE(is_closed(small) || is_closed(stream));
}

TEST_F(ConnectionTableTest, TheLongestQueueLosesAndTheSmallestPeerIsNext) {
  const size_t first = served(1, kBusy);
  for (const uid_t peer : {1, 2, 2}) served(peer, kBusy);
  const size_t patient = connect(3, kBusy);
  const size_t dropped = connect(1, kBusy);
  connect(1, kBusy);
  connect(1, kBusy);
  EXPECT_TRUE(has_waiters());
  EXPECT_TRUE(is_closed(dropped));
  clients_[first].reset();
  await_service(patient);
}

}  // namespace
}  // namespace bulkhead::front
