// One job on one node, from its first process to its exit record. Single-threaded, and it never
// makes a call that the job or a dead file server could block: its children do those.
#pragma once

#include "node/keeper/meter_requests.h"
#include "node/keeper/prolog_and_epilog.h"
#include "node/keeper/requests.h"
#include "node/keeper/teardown.h"

namespace bulkhead::node::inline keeper {

class Keeper {
 public:
  // `entry` is the attempt's locked spool entry; `bulkhead run` has none.
  Keeper(JobSetting setting, Uplink& uplink, Spares& spares, Fd entry);

  // Calls `on_tick` about once a second.
  const ExitRecord& run(const std::function<void()>& on_tick = [] {});
  // After run(): whether this process is as it was before the job, and may keep another.
  bool can_go_on(const HomeNamespaces& home);

 private:
  void await(const Wait& wait, const std::function<void()>& on_tick);

  Stages start();
  Result<> prepare();
  Result<> check_room(Result<> made, const std::string& directory);
  Wait start_work();
  Result<> build_compartment();
  Wait report();

  void take_signals();
  void obey(ToKeeper& message, std::vector<Fd> descriptors);
  void follow(Order& order);

  Phase phase_ = Phase::kStarting;
  JobSetting setting_;
  Uplink& uplink_;
  Spares& spares_;
  const Uplink::Handler obey_ = std::bind_front(&Keeper::obey, this);
  Fd signals_;
  Compartment compartment_{setting_.plan, setting_.facts.all_jobs};
  JobClock clock_{setting_.time_limit_minutes()};
  JobFiles files_{setting_, spares_};
  ExitRecord record_;
  Children children_{setting_, compartment_, std::bind_front(&Steps::note_exit, &steps_)};
  Steps steps_ = Steps(setting_, phase_, compartment_, clock_, children_, record_,
                       [this] { monitor_.take_alerts(); });
  JobMonitor monitor_{setting_, compartment_, clock_, steps_, uplink_};
  UserRequests requests_{setting_, compartment_, steps_, record_.spool(), uplink_};
  MeterRequests meters_{setting_, compartment_, steps_, uplink_};
  PrologAndEpilog scripts_{setting_, compartment_, clock_, record_};
  Teardown teardown_{setting_, compartment_, steps_, children_, monitor_, files_, spares_, record_};
};

}  // namespace bulkhead::node::inline keeper
