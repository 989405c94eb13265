// Runs MailProg, one letter at a time and off the event loop.
#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "base/result.h"
#include "controller/events.h"
#include "io/event_loop.h"

namespace bulkhead {

class Mailer {
 public:
  explicit Mailer(std::string store_path) : store_path_(std::move(store_path)) {}
  // Gives the letters that wait a few seconds.
  ~Mailer();

  // What cannot be sent is logged.
  void send(std::shared_ptr<const ClusterConfig> cluster, SendMail mail);

 private:
  Result<> deliver(const ClusterConfig& cluster, const SendMail& mail);
  Result<> await(int pid, const std::string& program);

  std::string store_path_;
  std::atomic<size_t> waiting_ = 0;
  std::atomic<bool> is_stopping_ = false;
  Workers worker_{1};
};

}  // namespace bulkhead
