#include "node/mpi/pmi_server.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <cstdio>

#include "node/mpi/unread_input.h"
#include "wire/channel.h"

namespace bulkhead::node {
namespace {

// Ranks 0 and 1 are here, and 2 is on another node.
class PmiServerTest : public testing::Test {
 protected:
  std::string ask(uint32_t local, const std::string& request) {
    server_.hear(local, request);
    return std::exchange(server_.unsent(local), {});
  }

  std::string ask_in_pmi2(uint32_t local, const std::string& body) {
    const std::string reply = ask(local, format("{:6}{}", body.size(), body));
    return reply.substr(std::min<size_t>(6, reply.size()));
  }

  template <class Message>
  std::vector<Message> sent() const {
    std::vector<Message> found;
    for (const MpiExchange& each : sent_) {
      if (const auto* message = std::get_if<Message>(&each.body)) found.push_back(*message);
    }
    return found;
  }

  std::vector<MpiExchange> sent_;
  PmiServer server_{{"world", {{"n1", {0, 1}}, {"n2", {2}}}},
                    [this](MpiExchange message) { sent_.push_back(std::move(message)); },
                    10'000};
};

TEST_F(PmiServerTest, ABarrierWaitsForEveryNodeAndBringsTheirValues) {
  EXPECT_EQ(ask(0, "cmd=put key=a value=1\ncmd=barrier_in\n"), "cmd=put_result rc=0\n");
  EXPECT_TRUE(sent<MpiFence>().empty());
  EXPECT_EQ(ask(1, "cmd=barrier_in\n"), "");
  ASSERT_EQ(sent<MpiFence>().size(), 1);
  const std::string all = sent<MpiFence>()[0].data + framed("b") + framed("2");
  server_.hear(MpiFence{.data = all.substr(0, 7), .continues = true});
  EXPECT_EQ(ask(0, ""), "");
  server_.hear(MpiFence{.data = all.substr(7)});
  EXPECT_EQ(ask(1, "cmd=get key=a\ncmd=get key=b\ncmd=get key=c\n"),
            "cmd=barrier_out rc=0\ncmd=get_result rc=0 value=1\ncmd=get_result rc=0 value=2\n"
            "cmd=get_result rc=-1 msg=key_not_found\n");
}

TEST_F(PmiServerTest, ARankWaitsForAnAttributeOfItsNode) {
  for (const uint32_t local : {0, 1}) ask(local, "cmd=init pmi_version=2 pmi_subversion=0\n");
  EXPECT_EQ(ask_in_pmi2(1, "cmd=info-getnodeattr;key=k;wait=FALSE;"),
            "cmd=info-getnodeattr-response;rc=0;found=FALSE;");
  EXPECT_EQ(ask_in_pmi2(1, "cmd=info-getnodeattr;thrid=7;key=k;wait=TRUE;"), "");
  ask_in_pmi2(0, "cmd=info-putnodeattr;key=k;value=v;");
  EXPECT_EQ(ask(1, "").substr(6), "cmd=info-getnodeattr-response;rc=0;thrid=7;found=TRUE;value=v;");
}

TEST_F(PmiServerTest, RefusesAValueLongerThanItAnnounces) {
  EXPECT_EQ(ask(0, "cmd=get_maxes\n"),
            "cmd=maxes rc=0 kvsname_max=256 keylen_max=64 vallen_max=1024\n");
  EXPECT_TRUE(
      ask(0, format("cmd=put key=a value={:x<1025}\n", "")).starts_with("cmd=put_result rc=-1"));
  EXPECT_TRUE(sent<MpiAbort>().empty());
}

TEST_F(PmiServerTest, EndsTheStepOnceWhenARankPublishesTooMuch) {
  for (int i = 0; i < 100; ++i) ask(1, format("cmd=put key=same value={:x<1000}\n", ""));
  ASSERT_EQ(sent<MpiAbort>().size(), 1);
  EXPECT_EQ(sent<MpiAbort>()[0].cause,
            "PMI cannot serve task 1: the tasks have published more than 10000 bytes");
}

TEST_F(PmiServerTest, NamesWhatItCannotDo) {
  ask(0, "mcmd=spawn\nnprocs=1\n");
  ask(1, "cmd=barrier_in\ncmd=barrier_in\n");
  ASSERT_EQ(sent<MpiAbort>().size(), 2);
  EXPECT_EQ(sent<MpiAbort>()[0].cause,
            "PMI cannot serve task 0: MPI_Comm_spawn, which needs mpirun");
  EXPECT_EQ(sent<MpiAbort>()[1].cause, "PMI cannot serve task 1: it is at a barrier already");
}

TEST_F(PmiServerTest, ARankThatIsLetOutOfMpichsLastBarrierCanOnlyLeave) {
  for (const uint32_t local : {0, 1}) {
    ask(local, format("cmd=put key=-allgather-shm-1-{} value=x\ncmd=barrier_in\n", local));
    EXPECT_FALSE(server_.is_at_last_barrier(local));
  }
  server_.hear(MpiFence{});
  for (const uint32_t local : {0, 1}) {
    ask(local, "cmd=barrier_in\n");
    ASSERT_TRUE(server_.is_at_last_barrier(local));
    server_.release(local);
  }
  EXPECT_EQ(ask(0, "cmd=finalize\n"), "cmd=barrier_out rc=0\ncmd=finalize_ack rc=0\n");
  EXPECT_EQ(ask(1, "cmd=get key=late\n"), "cmd=barrier_out rc=0\n");
  server_.hear(MpiFence{.data = framed("late") + framed("1")});
  EXPECT_EQ(ask(1, ""), "cmd=get_result rc=0 value=1\n");
}

TEST_F(PmiServerTest, OtherClientsBarriersAreNeverCutShort) {
  ask(0, "cmd=barrier_in\n");
  EXPECT_FALSE(server_.is_at_last_barrier(0));
}

TEST(UnreadInput, CountsOnlyOpenConnections) {
  EXPECT_EQ(parse_unread_sockets(
                "  sl  local_address rem_address st tx_queue rx_queue tr tm->when retrnsmt uid "
                "timeout inode\n"
                " 0: 0100007F:A1 0100007F:B1 01 00000000:00000019 00:00000000 00000000 0 0 11 1\n"
                " 1: 0100007F:A2 0100007F:B2 01 00000019:00000000 00:00000000 00000000 0 0 12 1\n"
                " 2: 0100007F:A3 0100007F:B3 08 00000000:00000001 00:00000000 00000000 0 0 13 1\n"),
            SocketInodes{11});
}

MpiWorld world_of(const std::vector<uint32_t>& node_of_rank) {
  MpiWorld world;
  for (uint32_t rank = 0; rank < node_of_rank.size(); ++rank) {
    world.nodes.resize(std::max<size_t>(world.nodes.size(), node_of_rank[rank] + 1));
    world.nodes[node_of_rank[rank]].ranks.push_back(rank);
  }
  return world;
}

TEST(ProcessMapping, IsShortForRegularLayouts) {
  EXPECT_EQ(process_mapping(world_of({0, 0, 0})), "(vector,(0,1,3))");
  EXPECT_EQ(process_mapping(world_of({0, 0, 1, 1, 2})), "(vector,(0,2,2),(2,1,1))");
  EXPECT_EQ(process_mapping(world_of({0, 1, 2, 0, 1, 2, 0})), "(vector,(0,3,1))");
}

RC_GTEST_PROP(ProcessMapping, PutsEachRankOnItsNode, ()) {
  const auto nodes =
      *rc::gen::nonEmpty(rc::gen::container<std::vector<uint32_t>>(rc::gen::inRange(0U, 3U)));
  const std::string mapping = process_mapping(world_of(nodes));
  std::vector<uint32_t> pattern;
  for (size_t at = 0; (at = mapping.find(",(", at + 1)) != mapping.npos;) {
    unsigned first = 0, count = 0, each = 0;
    RC_ASSERT(sscanf(mapping.c_str() + at, ",(%u,%u,%u)", &first, &count, &each) == 3);
    for (unsigned i = 0; i < count * each; ++i) pattern.push_back(first + i / each);
  }
  for (size_t rank = 0; rank < nodes.size(); ++rank)
    RC_ASSERT(pattern[rank % pattern.size()] == nodes[rank]);
}

}  // namespace
}  // namespace bulkhead::node
