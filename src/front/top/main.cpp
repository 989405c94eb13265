// `bulkhead top`: its options, and the loop that shows the cluster.
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <clocale>
#include <csignal>

#include "api/session/session.h"
#include "base/environment.h"
#include "base/overloaded.h"
#include "base/poll_set.h"
#include "base/signals.h"
#include "front/console/console.h"
#include "front/top/feed.h"
#include "front/top/layout.h"
#include "front/top/screen.h"
#include "wire/state_paths.h"

namespace bulkhead::front::inline top {
namespace {

constexpr size_t kColumnsInPipe = 120;
constexpr int kRedrawKey = 'L' - '@';

struct TopOptions {
  std::string state;
  double interval_seconds = 2;
  uint32_t rows = 20;
  std::string order = "nearest";
  bool own_only = false;
  bool once = false;
};

Result<> print_snapshot(const TopOptions& options, Board& board) {
  api::Session session(options.state);
  BH_LET(Overview overview, fetch_overview(session));
  board.show(std::move(overview));
  Look look = look_of(STDOUT_FILENO);
  look.colour = false;
  if (isatty(STDOUT_FILENO) == 0 && !get_variable("COLUMNS")) look.columns = kColumnsInPipe;
  print(api::render(lay_out_snapshot(board, options.rows, look), look));
  return flush_output() ? Result<>() : fail_errno("cannot write the snapshot");
}

void take_news(Board& board, Feed::News news) {
  board.trouble.clear();
  std::visit(Overloaded{[&](Error& error) { board.trouble = std::move(error.message); },
                        [&](Overview& overview) { board.show(std::move(overview)); },
                        [&](JobDetail& detail) { board.detail = std::move(detail); }},
             news);
}

// Returns the signal that ends it, or 0.
int watch_cluster(Screen& screen, Feed& feed, Board& board, int signals) {
  Look look = look_of(STDOUT_FILENO);
  while (true) {
    look.columns = screen.columns();
    feed.follow(board.detail ? board.detail->job : "", look);
    if (auto news = feed.take()) take_news(board, std::move(*news));
    screen.paint(lay_out_screen(board, screen.rows(), look));

    PollSet set;
    for (const int fd : {STDIN_FILENO, signals, feed.fd()}) set.add(fd, POLLIN, [] {});
    set.wait();
    while (const auto number = take_signal(signals)) {
      if (*number == SIGWINCH || *number == SIGCONT) {
        screen.start_afresh();
      } else if (*number == SIGTSTP) {
        screen.suspend();
      } else if (*number != SIGCHLD) {
        return *number;
      }
    }
    // It has been hung up, and SIGHUP is ignored or went to another.
    if (isatty(STDIN_FILENO) == 0) return 0;
    while (const auto key = screen.take_key()) {
      if (*key == kRedrawKey) screen.start_afresh();
      if (!board.press(*key)) return 0;
    }
  }
}

// False if this terminal cannot show it.
Result<bool> run_live(const TopOptions& options, Board& board) {
  std::vector<int> awaited = signals_of_a_parent();
  awaited.push_back(SIGTSTP);
  awaited = without_ignored(std::move(awaited));
  awaited.insert(awaited.end(), {SIGWINCH, SIGCONT});
  BH_LET(const Fd signals, open_signal_queue(awaited));
  BH_LET(Pipe nudges, make_pipe());
  BH_LET(Pipe arrivals, make_pipe());
  Feed feed(options.state,
            std::chrono::milliseconds(static_cast<int64_t>(options.interval_seconds * 1000)),
            std::move(nudges), std::move(arrivals));

  std::unique_ptr<Screen> screen = Screen::open(look_of(STDOUT_FILENO).colour);
  const bool is_possible = screen != nullptr;
  const int ending = is_possible ? watch_cluster(*screen, feed, board, signals.get()) : 0;
  screen.reset();
  for (const int number : awaited) signal(number, SIG_DFL);  // curses has taken some
  unblock_signals();
  if (ending != 0) raise(ending);
  return is_possible;
}

// Live on a terminal, and otherwise one snapshot.
Result<> run_top(const TopOptions& options) {
  Board board(getuid());
  board.order = *std::ranges::find(kJobOrders, options.order, &JobOrder::word);
  board.own_only = options.own_only;
  if (!options.once && isatty(STDIN_FILENO) != 0 && isatty(STDOUT_FILENO) != 0) {
    BH_LET(const bool has_run,
           is_capable_terminal(STDOUT_FILENO) ? run_live(options, board) : false);
    if (has_run) return {};
    print_message(format("TERM={} cannot show a live view, so this is one snapshot",
                         get_variable("TERM").value_or("")));
  }
  return print_snapshot(options, board);
}

}  // namespace
}  // namespace bulkhead::front::inline top

int main(int argc, char** argv) {
  using namespace bulkhead;
  using namespace bulkhead::front;
  ensure_standard_streams();
  std::setlocale(LC_CTYPE, "");
  std::vector<std::string> orders;
  for (const JobOrder& order : kJobOrders) orders.emplace_back(order.word);
  TopOptions options;
  CLI::App app("Watch the nodes, the queue and the jobs nearest their limits", "bulkhead top");
  app.add_option("--sort", options.order, "The order of running jobs (default: nearest)")
      ->check(CLI::IsMember(orders));
  app.add_flag("--me", options.own_only, "Only your own jobs");
  app.add_option("-i,--interval", options.interval_seconds, "Between looks (default: 2)")
      ->type_name("SECONDS");
  app.add_flag("--once", options.once, "Print one snapshot and exit, as in a pipe");
  app.add_option("--rows", options.rows, "Of each table in a snapshot (default: 20)")
      ->type_name("N")
      ->check(CLI::Range(1U, 1'000'000U).description(""));
  app.add_option("--state", options.state, "The cluster's state directory")->type_name("DIR");
  app.footer("Example: bulkhead top --me --sort memory");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (!(options.interval_seconds >= 0.1 && options.interval_seconds <= 3600)) {
    print_error("--interval takes from 0.1 to 3600 seconds");
    return 2;
  }
  if (options.state.empty()) options.state = find_state_directory();
  const Result<> outcome = run_top(options);
  if (!outcome) print_error("{}", outcome.error().message);
  return outcome ? 0 : 1;
}
