// What MailProg is told about a job: the subject, the addresses and its environment.
#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "control/controller/events.h"
#include "control/store/history.h"

namespace bulkhead::control::inline server {

struct Letter {
  std::string subject;
  std::string addresses;
  std::vector<std::string> environment;
};

// The store has the other tasks of an array.
Result<Letter> write_letter(const ClusterConfig& cluster, const SendMail& mail, History& history);

}  // namespace bulkhead::control::inline server
