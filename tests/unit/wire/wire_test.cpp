#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <unistd.h>

#include "wire/channel.h"
#include "wire/codec.h"
#include "wire/node_messages.h"
#include "wire/unix_socket.h"

namespace bulkhead {
namespace {

TEST(Codec, KeepsAnyBytesAndTellsAbsentFromZero) {
  EXPECT_TRUE(rc::check([](const std::string& text, const std::vector<std::string>& list) {
    Submit submit{.spec = {.name = text, .resources = {.memory_per_node_mb = 0}},
                  .environment = list};
    const auto decoded = std::get<Submit>(decode<Request>(encode(Request(submit))).value());
    RC_ASSERT(decoded.spec.name == text && decoded.environment == list);
    RC_ASSERT(decoded.spec.resources == submit.spec.resources);
  }));
}

TEST(Codec, SurvivesDamage) {
  const std::string sound = encode(Request(ListJobs{{.jobs = {{7, IndexSet::of({1, 3, 5})}}}}));
  EXPECT_TRUE(rc::check([&](uint8_t place, char byte) {
    std::string damaged = sound;
    damaged[place % damaged.size()] = byte;
    const auto request = decode<Request>(damaged);
    const auto* listing = request ? std::get_if<ListJobs>(&*request) : nullptr;
    if (listing == nullptr) return;
    for (const JobSelector& selector : listing->filter.jobs) {
      RC_ASSERT(!selector.tasks || selector.tasks->size() == selector.tasks->values().size());
    }
  }));
  EXPECT_FALSE(decode<Request>(""));
  EXPECT_FALSE(decode<IndexSet>(encode(IndexSet{{{1, 5, 0}}})));
}

TEST(Channel, DeliversEachDescriptorWithItsOwnFrame) {
  auto [near, far] = make_socket_pair().value();
  Channel sender(std::move(near));
  Channel receiver(std::move(far));
  const std::string large(1 << 20, 'x');
  for (size_t count = 0; count < 4; ++count) {
    std::vector<Fd> descriptors;
    while (descriptors.size() < count) descriptors.push_back(duplicate(STDERR_FILENO).value());
    sender.queue(count == 1 ? large : "", std::move(descriptors));
  }
  for (size_t count = 0; count < 4;) {
    ASSERT_TRUE(sender.flush() && receiver.fill());
    for (std::optional<Frame> frame; (frame = receiver.take()); ++count) {
      EXPECT_EQ(frame->descriptors.size(), count);
      EXPECT_EQ(frame->payload.size(), count == 1 ? large.size() : 0);
    }
  }
}

TEST(Channel, RefusesAnOversizedFrameByItsHeader) {
  auto [near, far] = make_socket_pair().value();
  ASSERT_TRUE(write_all(near.get(), framed(std::string(101, 'x')).substr(0, 4)));
  EXPECT_FALSE(Channel(std::move(far), 100).fill());
}

TEST(Frames, ATornOneAtTheEndIsLeftOut) {
  const std::string bytes = framed("whole") + framed("torn").substr(0, 6);
  EXPECT_EQ(unframe(bytes), std::vector<std::string_view>{"whole"});
}

}  // namespace
}  // namespace bulkhead
