// An agent's connection to the controller that leads. It finds one, keeps looking whenever that one
// is gone or silent, and hears nothing from a leader that has been deposed.
#pragma once

#include <chrono>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/address_book.h"
#include "io/network.h"
#include "wire/node_messages.h"

namespace bulkhead::node::inline agent {

class ControllerLink {
 public:
  struct Hooks {
    std::function<AgentHello()> hello;
    std::function<void(ToAgent&)> on_message;
    Callback on_loss;
  };

  ControllerLink(EventLoop& loop, Hooks hooks);

  void start(const std::string& socket_path);
  // The highest epoch is kept in `epoch_file`.
  void start(Network& network, const std::vector<Endpoint>& controllers, std::string epoch_file);

  // Only while connected.
  void send(decltype(FromAgent::body) body);
  size_t unsent_bytes() const { return link_->unsent_bytes(); }
  void follow(const Directions& directions);
  // Closes the connection, logs why unless it has just done so, and tries again later.
  void give_way(const std::string& reason);

 private:
  struct Route {
    Route(EventLoop& loop, std::optional<Endpoint> target, bool given)
        : endpoint(std::move(target)), is_given(given), retry(loop) {}

    std::optional<Endpoint> endpoint;  // none: the Unix socket
    bool is_given;                     // at the start, and not only by a controller
    bool is_sought = false;
    std::chrono::milliseconds pause{0};
    std::string last_error;
    Timer retry;
    std::optional<AddressBook> addresses;
    std::optional<Dial> dial;
  };

  void seek(Route& route);
  void stop_seeking();
  void dial(Route& route);
  void note_failure(Route& route, const Error& error);
  void adopt(Route& route, std::unique_ptr<Link> link);
  void lose();
  void hear(const Frame& frame);
  void tick();

  EventLoop& loop_;
  Hooks hooks_;
  std::string socket_path_;
  Network* network_ = nullptr;
  std::list<Route> routes_;
  Route* route_ = nullptr;  // of link_
  std::unique_ptr<Link> link_;
  uint64_t epoch_ = 0;
  std::string epoch_file_;
  bool has_been_unreadable_ = false;

  Timer ticker_{loop_};
  std::chrono::milliseconds tick_;
  std::chrono::milliseconds beat_interval_;
  std::chrono::milliseconds since_beat_{0};
  uint32_t silent_ticks_ = 0;
};

}  // namespace bulkhead::node::inline agent
