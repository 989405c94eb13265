#include "node/contain/cells.h"

#include <gtest/gtest.h>

namespace bulkhead::node {
namespace {

constexpr CellId kScript = 9;

Cells script_step_and_login() {
  Cells cells;
  cells.add(0, {.first = 200, .adopts_orphans = true});
  cells.add(kScript, {.first = 100});
  cells.add(kLoginCell, {});
  return cells;
}

TEST(Cells, AnOrphanIsTheScriptsUnlessAStepHasLostItsSubreaper) {
  Cells cells = script_step_and_login();
  const auto exit_of = [&](pid_t pid) {
    const Cells::Exit exit = cells.note_exit(pid).value_or(Cells::Exit{kLoginCell, false});
    return std::pair(exit.cell, exit.was_first);
  };
  cells.exempt(300);
  EXPECT_FALSE(cells.note_exit(300));
  EXPECT_EQ(exit_of(300), std::pair(kScript, false));
  EXPECT_EQ(exit_of(200), std::pair(CellId{0}, true));
  EXPECT_EQ(exit_of(201), std::pair(CellId{0}, false));
}

TEST(ProcessPoll, CountsSharedMemoryOnceAndSkipsClosedCells) {
  const ProcessPoll poll =
      parse_poll("0 50 20 3\n5 900 0 9\n9 10 0 1\n", script_step_and_login(), 30);
  EXPECT_EQ(poll.bytes, 70U);
  EXPECT_EQ(poll.bytes_of_cells, (std::map<CellId, uint64_t>{{0, 50}, {kScript, 10}}));
  EXPECT_EQ(poll.threads, 4U);
}

}  // namespace
}  // namespace bulkhead::node
