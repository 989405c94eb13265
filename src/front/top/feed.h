// Asks the controller again and again, on a thread of its own, so that keys never wait for it.
#pragma once

#include <chrono>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <variant>

#include "base/fd.h"
#include "front/top/board.h"

namespace bulkhead::front::inline top {

class Feed {
 public:
  using News = std::variant<Error, Overview, JobDetail>;

  Feed(std::string state, std::chrono::milliseconds interval, Pipe nudges, Pipe arrivals);
  ~Feed();

  // From now on, this job's detail at that width, or for "" the overview.
  void follow(const std::string& job, const Look& look);
  // Readable when there is news.
  int fd() const { return arrivals_.read_end.get(); }
  std::optional<News> take();

 private:
  void work();

  const std::string state_;
  const std::chrono::milliseconds interval_;
  const Pipe nudges_;  // cut the worker's request or pause short
  const Pipe arrivals_;

  std::mutex mutex_;  // guards the rest
  std::string job_;
  Look look_;
  bool has_changed_ = false;
  bool is_over_ = false;
  std::optional<News> news_;
  std::thread worker_;
};

}  // namespace bulkhead::front::inline top
