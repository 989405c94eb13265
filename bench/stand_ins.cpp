// bulkhead-stand-ins KEY PORT COUNT [STEPS]: the agents of the nodes n1 to nCOUNT, on this host.
// Each has a real connection and its heartbeats. As soon as all have got a job, they run STEPS
// steps on all nodes, one after the other, and end it. Prints a line with the time whenever all
// have been welcomed, have got a job, or are done with its steps.
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <deque>
#include <string>

#include "base/overloaded.h"
#include "base/text.h"
#include "io/daemon.h"
#include "node/agent/controller_link.h"
#include "wire/codec.h"

namespace bulkhead {
namespace {

void print_time_of(const char* event) {
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  printf("%s %.6f\n", event, now.count());
  fflush(stdout);
}

class StandIns {
 public:
  StandIns(EventLoop& loop, Network& network, uint32_t port, size_t count, size_t steps)
      : loop_(loop), network_(network), port_(port), count_(count), steps_(steps) {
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
                     if (++launches_ % count_ != 0) return;
                     print_time_of("launched");
                     steps_done_ = 0;
                     go_on(attempt_of(launch.job));
                   },
                   [&](Order& order) { obey(link, order); },
                   [&](ClientReply& answer) {
                     const auto reply = decode<Reply>(answer.reply);
                     if (!reply || std::holds_alternative<Refusal>(*reply))
                       print_time_of("refused");
                   },
                   [](auto&) {},
               },
               message.body);
  }

  void obey(node::ControllerLink& link, const Order& order) {
    if (const auto* grant = std::get_if<GrantStep>(&order.body))
      link.send(StepEnded{order.attempt, grant->step.id, unix_now(), {JobState::kCompleted}});
    const auto* done = std::get_if<Acknowledge>(&order.body);
    if (done == nullptr || !done->step || ++step_ends_ % count_ != 0) return;
    if (++steps_done_ == steps_) print_time_of("stepped");
    go_on(order.attempt);
  }

  // Asks for the next step, as the job's srun would, or else ends the job.
  void go_on(AttemptId attempt) {
    if (steps_done_ < steps_) {
      const Request request = CreateStep{.job = attempt.job, .name = "true"};
      links_.front().send(
          ClientRequest{++requests_, getuid(), getgid(), getpid(), encode(request)});
      return;
    }
    for (node::ControllerLink& link : links_) {
      link.send(AttemptEnded{attempt, unix_now(), {.state = JobState::kCompleted}});
    }
  }

  EventLoop& loop_;
  Network& network_;
  uint32_t port_;
  size_t count_;
  size_t steps_;
  std::deque<node::ControllerLink> links_;
  size_t welcomes_ = 0;
  size_t launches_ = 0;
  size_t step_ends_ = 0;
  size_t steps_done_ = 0;
  uint64_t requests_ = 0;
};

Result<> stand_in(const std::string& key, uint32_t port, size_t count, size_t steps) {
  BH_LET(const Fd signal_queue, prepare_daemon("stand-ins"));
  EventLoop loop;
  BH_LET(const auto network, Network::open(loop, {.key_file = key}));
  StandIns agents(loop, *network, port, count, steps);
  Watch signals(loop, signal_queue.get());
  signals.when_readable([&] { loop.stop(); });
  loop.run();
  return {};
}

}  // namespace
}  // namespace bulkhead

int main(int argc, char** argv) {
  using namespace bulkhead;
  if (argc != 4 && argc != 5) {
    fputs("usage: bulkhead-stand-ins KEY PORT COUNT [STEPS]\n", stderr);
    return 2;
  }
  const auto outcome = stand_in(argv[1], parse_number<uint16_t>(argv[2]).value_or(0),
                                parse_number<size_t>(argv[3]).value_or(0),
                                parse_number<size_t>(argc == 5 ? argv[4] : "0").value_or(0));
  return outcome ? 0 : announce_failure(outcome.error());
}
