#include "tunnel/streams.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>
#include <unistd.h>

#include <csignal>
#include <optional>

#include "wire/codec.h"
#include "wire/unix_socket.h"

namespace bulkhead::tunnel {
namespace {

constexpr size_t kWindow = 5000;

// A pipe into one end of a tunnel, and a pipe out of the other.
class OneWay {
 public:
  OneWay() {
    signal(SIGPIPE, SIG_IGN);
    Pipe in = make_pipe().value();
    Pipe out = make_pipe().value();
    ends_[0].add(std::move(in.read_end), true, false);
    ends_[1].add(std::move(out.write_end), false, true);
    input = std::move(in.write_end);
    output = std::move(out.read_end);
    set_nonblocking(input.get());
    set_nonblocking(output.get());
    reconnect();
  }

  // Whatever was on its way is lost.
  void reconnect() {
    auto sockets = make_socket_pair().value();
    lines_[0].emplace(std::move(sockets.first));
    lines_[1].emplace(std::move(sockets.second));
    for (TunnelStreams& end : ends_) end.rewind();
  }

  void turn(size_t end) {
    Channel& connection = lines_[end].value();
    connection.fill();
    while (const auto frame = connection.take())
      ASSERT_TRUE(ends_[end].hear(decode<TunnelMessage>(frame->payload).value()));
    PollSet set;
    ends_[end].watch(set);
    set.wait(SteadyClock::now());
    ends_[end].tell(connection);
    connection.flush();
  }

  void turn_both() {
    turn(0);
    turn(1);
  }

  size_t put(std::string_view bytes) {
    return std::max<ssize_t>(0, write(input.get(), bytes.data(), bytes.size()));
  }

  // False at the end.
  bool take() {
    char block[3000];
    const ssize_t count = read(output.get(), block, sizeof block);
    if (count > 0) taken.append(block, count);
    return count != 0;
  }

  TunnelStreams& sender() { return ends_[0]; }
  TunnelStreams& receiver() { return ends_[1]; }

  Fd input;
  Fd output;
  std::string taken;

 private:
  TunnelStreams ends_[2] = {TunnelStreams(kWindow), TunnelStreams(kWindow)};
  std::optional<Channel> lines_[2];
};

std::string numbered_text(size_t size) {
  std::string text;
  for (size_t number = 0; text.size() < size; ++number) text += std::to_string(number) + ' ';
  return text;
}

RC_GTEST_PROP(TunnelStreams, BytesArriveOnceAndInOrderWhateverIsLost, ()) {
  const std::string text = numbered_text(*rc::gen::inRange<size_t>(0, 40'000));
  const auto moves =
      *rc::gen::container<std::vector<int>>(rc::gen::resize(100, rc::gen::inRange(0, 6)));
  OneWay way;
  std::string_view rest = text;
  const auto feed = [&] {
    rest.remove_prefix(way.put(rest.substr(0, 3500)));
    if (rest.empty()) way.input.reset();
  };
  for (const int move : moves) {
    if (move < 2) way.turn(move);
    if (move == 2) way.reconnect();
    if (move == 3) way.take();
    if (move > 3) feed();
  }
  for (int round = 0; round < 1000 && way.take(); ++round) {
    feed();
    way.turn_both();
  }
  RC_ASSERT(way.taken == text);
  RC_ASSERT(way.receiver().has_written_all());
}

TEST(TunnelStreams, AStalledReaderStopsTheWriter) {
  OneWay way;
  const std::string block(4096, 'x');
  size_t accepted = 0;
  for (int round = 0; round < 1000; ++round) {
    accepted += way.put(block);
    way.turn_both();
  }
  const size_t pipe_size = 16 * sysconf(_SC_PAGESIZE);
  EXPECT_LE(accepted, 2 * pipe_size + kWindow);
}

TEST(TunnelStreams, ReceiptsFromAPeerThatNeverReadsFillNoQueue) {
  Pipe pipe = make_pipe().value();
  set_nonblocking(pipe.write_end.get());
  TunnelStreams streams(kWindow);
  streams.add(std::move(pipe.read_end), true, false);
  Channel connection{Fd()};
  const std::string block(4096, 'x');
  for (uint64_t round = 1; round <= 100; ++round) {
    ASSERT_EQ(write(pipe.write_end.get(), block.data(), block.size()), 4096);
    PollSet set;
    streams.watch(set);
    set.wait();
    streams.tell(connection);
    ASSERT_TRUE(streams.hear({StreamReceipt{0, round * block.size()}}));
  }
  EXPECT_FALSE(streams.tell(connection));
  EXPECT_LT(connection.unsent_bytes(), 20 * block.size());
}

TEST(TunnelStreams, AReaderThatLeavesClosesTheWritersPipe) {
  OneWay way;
  way.output.reset();
  way.put("x");
  way.turn_both();
  way.reconnect();
  for (int round = 0; round < 2; ++round) way.turn_both();
  EXPECT_EQ(write(way.input.get(), "x", 1), -1);
  EXPECT_EQ(errno, EPIPE);
}

TEST(TunnelStreams, WindingUpEndsAPipeThatIsStillOpen) {
  OneWay way;
  way.put("last");
  way.sender().end_when_dry();
  way.turn_both();
  way.take();
  EXPECT_FALSE(way.take());
  EXPECT_EQ(way.taken, "last");
}

TEST(TunnelStreams, MessagesThatBreakTheRulesAreRefused) {
  OneWay way;
  EXPECT_FALSE(way.receiver().hear({StreamBytes{1, 0, "no such stream"}}));
  EXPECT_FALSE(way.receiver().hear({StreamBytes{0, 1, "after a gap"}}));
  EXPECT_FALSE(way.receiver().hear({StreamBytes{0, 0, std::string(kWindow + 1, 'x')}}));
  EXPECT_FALSE(way.sender().hear({StreamReceipt{0, 1}}));
}

}  // namespace
}  // namespace bulkhead::tunnel
