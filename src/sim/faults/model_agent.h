// A node as the controller meets it: the agent's rules for launches, orders and exit records.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/node_protocol.h"
#include "sim/dice.h"

namespace bulkhead {

class ModelAgent {
 public:
  struct Entry {
    NodeShare share;
    bool is_suspended = false;
    int64_t seconds_left = 0;
    UnixTime deadline = 0;
    std::optional<Outcome> ordered_end;
    std::optional<AttemptEnded> exit_record;  // kept until it is acknowledged
  };

  explicit ModelAgent(std::string name) : name_(std::move(name)) {}

  const std::string& name() const { return name_; }
  const std::map<AttemptId, Entry>& spool() const { return spool_; }
  Register registration() const;

  // Whether it starts: a launch of what is in the spool is passed over.
  bool launch(const Job& job, Dice& dice);
  // Returns an exit record if the order makes one at once.
  std::optional<AttemptEnded> obey(const Order& order, UnixTime now);
  // Lets the jobs run for a time, and returns the new exit records.
  std::vector<AttemptEnded> run_for(int64_t seconds, UnixTime now, Dice& dice);
  void reboot(bool admits_it);

 private:
  std::string name_;
  uint32_t boots_ = 0;
  std::map<AttemptId, Entry> spool_;
};

}  // namespace bulkhead
