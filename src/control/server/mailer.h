// Writes the letters about jobs and runs MailProg, one at a time and off the event loop.
#pragma once

#include <atomic>
#include <memory>

#include "base/result.h"
#include "control/controller/events.h"
#include "control/store/address.h"
#include "io/event_loop.h"

namespace bulkhead::control::inline server {

class Mailer {
 public:
  // Gives the letters that wait a few seconds.
  ~Mailer();

  // What cannot be sent is logged.
  void send(std::shared_ptr<const ClusterConfig> cluster, StoreAddress store, SendMail mail);

 private:
  Result<> deliver(const ClusterConfig& cluster, const StoreAddress& store, const SendMail& mail);

  std::atomic<size_t> waiting_ = 0;
  std::atomic<bool> is_stopping_ = false;
  Workers worker_{1};
};

}  // namespace bulkhead::control::inline server
