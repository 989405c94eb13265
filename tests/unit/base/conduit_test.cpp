#include "base/conduit.h"

#include <fcntl.h>
#include <gtest/gtest.h>

#include <csignal>

#include "base/files.h"
#include "scratch_directory.h"

namespace bulkhead {
namespace {

// As sbcast and a node do it, through a pipe that takes a part of each load.
void copy_through_pipe(const Fd& source, const Fd& target) {
  Conduit sender = Conduit::make().value();
  Conduit receiver = Conduit::make().value();
  const Pipe pipe = make_pipe().value();
  for (off_t sent = 0; sender.load(source.get(), SIZE_MAX, &sent).value() > 0;) {
    const size_t taken = sender.offer_to(pipe.write_end.get()).value();
    ASSERT_EQ(receiver.load(pipe.read_end.get(), SIZE_MAX).value(), taken);
    ASSERT_TRUE(receiver.write_to(target.get()));
    sent += static_cast<off_t>(taken);
  }
}

TEST(Conduit, CopiesAFileWhetherOrNotItsTargetCanBeSpliced) {
  const ScratchDirectory scratch;
  std::string text;
  while (text.size() < 1'500'000) text += std::to_string(text.size());
  const Fd source = open_file(scratch.write("source", text), O_RDONLY).value();
  for (const int flags : {O_WRONLY, O_WRONLY | O_APPEND}) {
    const std::string copy = scratch.write("copy", "");
    copy_through_pipe(source, open_file(copy, flags).value());
    EXPECT_TRUE(read_file(copy, SIZE_MAX).value() == text);
  }
}

TEST(Conduit, CopiesFromAFileThatCannotBeSpliced) {
  const ScratchDirectory scratch;
  const std::string copy = scratch.write("copy", "");
  copy_through_pipe(open_file("/proc/self/cmdline", O_RDONLY).value(),
                    open_file(copy, O_WRONLY).value());
  EXPECT_EQ(read_file(copy).value(), read_file("/proc/self/cmdline").value());
}

TEST(Conduit, KeepsNothingOfWhatAReaderHasLeftBehind) {
  const ScratchDirectory scratch;
  const Fd source = open_file(scratch.write("source", "abcdef"), O_RDONLY).value();
  Conduit conduit = Conduit::make().value();
  Pipe gone = make_pipe().value();
  gone.read_end.reset();
  const off_t offsets[] = {0, 4};
  ASSERT_TRUE(conduit.load(source.get(), 4, &offsets[0]));
  const auto handler = signal(SIGPIPE, SIG_IGN);
  EXPECT_FALSE(conduit.offer_to(gone.write_end.get()));
  signal(SIGPIPE, handler);
  ASSERT_TRUE(conduit.load(source.get(), 4, &offsets[1]));
  const std::string copy = scratch.write("copy", "");
  ASSERT_TRUE(conduit.write_to(open_file(copy, O_WRONLY).value().get()));
  EXPECT_EQ(read_file(copy).value(), "ef");
}

}  // namespace
}  // namespace bulkhead
