#include "base/run_program.h"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/fd.h"

namespace bulkhead {
namespace {

std::string printed_by(ProgramStart start) {
  Pipe pipe = make_pipe().value();
  start.streams = {kDevNull, pipe.write_end.get(), kDevNull};
  const pid_t pid = start_program(start).value();
  pipe.write_end.reset();
  std::string text = read_all(pipe.read_end.get(), 4096).value();
  EXPECT_EQ(waitpid(pid, nullptr, 0), pid);
  return text;
}

TEST(StartProgram, GivesItsNameEnvironmentStreamsAndPreparation) {
  for (const bool may_stall : {false, true}) {
    EXPECT_EQ(printed_by({.words = {"name", "-c", "cat; echo $0 $WORD; pwd; echo lost >&2"},
                          .environment = {"WORD=word"},
                          .prepare = [] { std::ignore = chdir("/proc"); },
                          .path = "/bin/sh",
                          .may_stall = may_stall}),
              "name word\n/proc\n");
  }
}

TEST(StartProgram, PassesOnNoSignalSettingAndKeepsTheCallers) {
  const auto before = signal(SIGUSR1, SIG_IGN);
  const std::vector<std::string> grep{"/bin/grep", "-cE", "^Sig(Blk|Ign):.0*$",
                                      "/proc/self/status"};
  EXPECT_EQ(printed_by({.words = grep}), "2\n");
  EXPECT_EQ(printed_by({.words = grep, .blocks_signals = true}), "0\n");
  EXPECT_EQ(signal(SIGUSR1, before), SIG_IGN);
  sigset_t blocked;
  sigprocmask(SIG_SETMASK, nullptr, &blocked);
  EXPECT_EQ(sigismember(&blocked, SIGTERM), 0);
}

TEST(StartProgram, SaysWhyAProgramCannotBeRun) {
  EXPECT_EQ(start_program({{"/no/such/program"}}).error().system_code, ENOENT);
  EXPECT_EQ(run_program({"/dev/null"}).error().message, "cannot run /dev/null: Permission denied");
  const pid_t pid = start_program({.words = {"/no/such/program"}, .may_stall = true}).value();
  int status = 0;
  EXPECT_EQ(waitpid(pid, &status, 0), pid);
  EXPECT_EQ(status, W_EXITCODE(kCannotRun, 0));
}

}  // namespace
}  // namespace bulkhead
