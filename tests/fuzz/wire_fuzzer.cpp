// The input is read as frames, and as each kind of message that one process takes from another.
#include <sys/socket.h>

#include "input.h"
#include "wire/channel.h"
#include "wire/client_messages.h"
#include "wire/codec.h"
#include "wire/keeper_messages.h"
#include "wire/node_messages.h"

namespace bulkhead {
namespace {

template <class Message>
void read_as(std::string_view bytes) {
  const std::optional<Message> message = decode<Message>(bytes);
  if (!message) return;
  const std::string written = encode(*message);
  const std::optional<Message> again = decode<Message>(written);
  require(again && encode(*again) == written, "a message survives being passed on");
}

void read_frames(std::string_view bytes) {
  constexpr size_t kLargest = 256;
  int ends[2];
  require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0, "there is a socket");
  Channel channel(Fd(ends[0]), kLargest);
  const Fd peer(ends[1]);
  const std::vector<std::string_view> expected = unframe(bytes);
  size_t taken = 0;
  // In two pieces, so that a frame can be torn.
  for (const auto piece : {bytes.substr(0, bytes.size() / 2), bytes.substr(bytes.size() / 2)}) {
    (void)write_all(peer.get(), piece);
    const bool sound = channel.fill();
    while (const std::optional<Frame> frame = channel.take()) {
      require(frame->payload.size() <= kLargest, "a frame stays within the limit");
      require(taken < expected.size() && frame->payload == expected[taken], "frames come whole");
      ++taken;
    }
    if (!sound) break;
  }
}

}  // namespace

void fuzz(std::string_view input) {
  read_frames(input);
  read_as<Request>(input);
  read_as<Reply>(input);
  read_as<FromClient>(input);
  read_as<FromAgent>(input);
  read_as<ToAgent>(input);
  read_as<FromKeeper>(input);
  read_as<ToKeeper>(input);
  read_as<SpoolRecord>(input);
}

}  // namespace bulkhead
