// A node as the controller meets it: the agent's rules for launches, orders and reports.
#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "control/controller/events.h"
#include "tools/sim/faults/model_keeper.h"

namespace bulkhead::tools::inline sim {

class ModelAgent {
 public:
  using Report = decltype(control::Reported::report);

  ModelAgent(std::string name, GroundTruth& truth) : name_(std::move(name)), truth_(truth) {}

  const std::string& name() const { return name_; }
  std::map<AttemptId, ModelKeeper>& spool() { return spool_; }
  const std::map<AttemptId, ModelKeeper>& spool() const { return spool_; }
  Register registration() const;
  NodeHealth health() const;

  // Whether it starts: a launch of what is in the spool is passed over.
  bool launch(const Job& job, UnixTime now, Dice& dice);
  void obey(const Order& order, UnixTime now);
  void run_for(int64_t seconds, UnixTime now, Dice& dice);
  // Those that it has not sent yet.
  std::vector<Report> take_reports();
  void repeat_reports() { sent_.clear(); }

  // Faults. `now` is the true time throughout.
  void reboot(bool admits_it);
  void lose_keeper(UnixTime now, Dice& dice);
  void fill_disk_until(UnixTime time) { disk_is_full_until_ = time; }
  void set_clock(int64_t seconds) { clock_error_ += seconds; }

 private:
  std::string name_;
  GroundTruth& truth_;
  uint32_t boots_ = 0;
  int64_t clock_error_ = 0;
  UnixTime disk_is_full_until_ = 0;
  bool knows_disk_is_full_ = false;
  bool health_is_due_ = false;
  std::map<AttemptId, ModelKeeper> spool_;
  std::set<std::pair<AttemptId, std::optional<StepId>>> sent_;
};

}  // namespace bulkhead::tools::inline sim
