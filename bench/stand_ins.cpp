// bulkhead-stand-ins KEY PORT COUNT: the agents of the nodes n1 to nCOUNT, on this host. Each has
// a real connection and its heartbeats, and ends a job as soon as all have got it. Prints a line
// with the time whenever all have been welcomed, or have got a job.
#include <chrono>
#include <cstdio>
#include <deque>
#include <string>

#include "base/overloaded.h"
#include "base/text.h"
#include "io/daemon.h"
#include "node/agent/controller_link.h"

namespace bulkhead {
namespace {

void print_time_of(const char* event) {
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  printf("%s %.6f\n", event, now.count());
  fflush(stdout);
}

class StandIns {
 public:
  StandIns(EventLoop& loop, Network& network, uint32_t port, size_t count)
      : loop_(loop), network_(network), port_(port), count_(count) {
    for (size_t i = 0; i < kConnectingAtOnce; ++i) add_one();
  }

 private:
  // One process answers for them all, and with more it would be slower to than any real host.
  static constexpr size_t kConnectingAtOnce = 64;

  void add_one() {
    const size_t i = links_.size();
    if (i == count_) return;
    const std::string name = format("n{}", i + 1);
    links_.emplace_back(loop_, node::ControllerLink::Hooks{
                                   .hello =
                                       [name] {
                                         return AgentHello{name, name, name};
                                       },
                                   .on_message = [this, i](ToAgent& m) { hear(links_[i], m); },
                                   .on_loss = [] { print_time_of("lost"); }});
    links_.back().start(network_, {{"127.0.0.1", port_}}, "");
  }

  void hear(node::ControllerLink& link, ToAgent& message) {
    std::visit(Overloaded{
                   [&](Directions& directions) { link.follow(directions); },
                   [&](Welcome&) {
                     link.send(Register{"first boot"});
                     link.send(NodeHealth{});
                     add_one();
                     if (++welcomes_ == count_) print_time_of("welcomed");
                   },
                   [&](Launch& launch) {
                     if (++launches_ % count_ == 0) end_everywhere(attempt_of(launch.job));
                   },
                   [](auto&) {},
               },
               message.body);
  }

  void end_everywhere(AttemptId attempt) {
    print_time_of("launched");
    for (node::ControllerLink& link : links_) {
      link.send(AttemptEnded{attempt, unix_now(), {.state = JobState::kCompleted}});
    }
  }

  EventLoop& loop_;
  Network& network_;
  uint32_t port_;
  size_t count_;
  std::deque<node::ControllerLink> links_;
  size_t welcomes_ = 0;
  size_t launches_ = 0;
};

Result<> stand_in(const std::string& key, uint32_t port, size_t count) {
  BH_LET(const Fd signal_queue, prepare_daemon("stand-ins"));
  EventLoop loop;
  BH_LET(const auto network, Network::open(loop, {.key_file = key}));
  StandIns agents(loop, *network, port, count);
  Watch signals(loop, signal_queue.get());
  signals.when_readable([&] { loop.stop(); });
  loop.run();
  return {};
}

}  // namespace
}  // namespace bulkhead

int main(int argc, char** argv) {
  using namespace bulkhead;
  if (argc != 4) {
    fputs("usage: bulkhead-stand-ins KEY PORT COUNT\n", stderr);
    return 2;
  }
  const auto outcome = stand_in(argv[1], parse_number<uint16_t>(argv[2]).value_or(0),
                                parse_number<size_t>(argv[3]).value_or(0));
  return outcome ? 0 : announce_failure(outcome.error());
}
