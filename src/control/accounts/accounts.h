// The site's accounts, users and QOS: who may submit what, what they have used, and their fair
// share. It makes no system call.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "control/accounts/wait_reason.h"
#include "model/accounts.h"
#include "model/replies.h"
#include "model/trail.h"
#include "model/tres.h"

namespace bulkhead::control::inline accounts {

// What the accounts contribute to a job's priority, normalised as PriorityFlags says.
struct Standing {
  double fair_share = 0;
  double association = 0;
  double qos = 0;
};

// What the scheduler needs to know of a QOS.
struct QosRules {
  std::vector<std::string> preempts;        // names of other QOS
  std::optional<PreemptMode> preempt_mode;  // for its own jobs; else the cluster's
  uint32_t grace_seconds = 0;
  std::optional<uint32_t> exempt_seconds;
  bool reserves = true;               // false: NoReserve
  bool overrides_time_limit = false;  // PartitionTimeLimit
  bool requires_reservation = false;
  uint32_t priority = 0;
};

struct Person {
  std::string name;
  bool is_admin = false;  // root, or whoever started the cluster
};

// A job that is about to start with `tres`.
struct Starter {
  const JobSpec* spec = nullptr;
  const Partition* partition = nullptr;
  Tres tres;
  std::span<const NodeShare> shares;  // once they are known
};

struct AccountBooks;

class Accounts {
 public:
  // The configuration must outlive the accounts.
  Accounts(const ClusterConfig& config, const std::vector<AccountEntry>& stored, UnixTime now);
  ~Accounts();

  Decision<AccountsReply> answer(const Person& who, const AccountsRequest& request, UnixTime now);
  // What is to be stored since the last call.
  std::vector<AccountChange> take_changes();
  // What answer() has changed since the last call, less the time and the person.
  std::vector<Transaction> take_transactions();

  Authority authority_of(const Person& who) const;
  // With their sub-accounts.
  std::vector<std::string> coordinated_by(const std::string& user) const;
  // The account and those above it.
  std::vector<std::string> lineage_of(const std::string& account) const;

  // Fills in the default account and QOS, and refuses those that the owner may not use.
  Decision<> identify(JobSpec& spec, const Person& owner, const Partition& partition);
  // The longest time limit that the association and the QOS allow.
  std::optional<uint32_t> most_minutes(const JobSpec& spec, const Partition& partition) const;
  // The most nodes that they allow one job.
  std::optional<uint32_t> most_nodes(const JobSpec& spec, const Partition& partition) const;
  // Refuses by the limits that apply at submission.
  Decision<> check_submission(const JobSpec& spec, const Partition& partition,
                              uint32_t new_jobs) const;
  // Why the job may not start now with `tres`, if anything forbids it.
  // `alongside` more jobs like it count as started. Until its `shares` are chosen, it is taken to
  // share the nodes that count against a limit already.
  WaitReason objection(const JobSpec& spec, const Partition& partition, const Tres& tres,
                       uint32_t alongside = 0, std::span<const NodeShare> shares = {}) const;
  // For jobs that start together, and so count against one another.
  WaitReason objection(const std::vector<Starter>& jobs) const;
  // The same in a sentence, with the limit, whose it is and how much of it is taken.
  std::string explain_objection(const JobSpec& spec, const Partition& partition,
                                const Tres& tres) const;
  // Its association or QOS has been deleted.
  bool is_orphaned(const JobSpec& spec) const;

  Standing standing_of(const JobSpec& spec, const Partition& partition) const;
  // Of the defaults if there is no such QOS.
  const QosRules& rules_of(const std::string& qos) const;

  // Live jobs, waiting or not: positive as they come and negative as they go.
  void count_live(const JobSpec& spec, int64_t jobs);
  // A job holds `tres` and is charged from `now` until note_stop, unless it is suspended.
  // note_start comes again when that or its time limit changes, and after a restart.
  void note_start(const Job& job, const Partition& partition, const Tres& tres, UnixTime now);
  void note_stop(JobId job, UnixTime now);
  // A job that has stopped ran for this much longer than it was charged, or less if negative.
  void correct_charge(const Job& job, const Partition& partition, Tres tres, int64_t seconds);
  // A job that ran elsewhere is charged what is left of its usage by now.
  void charge_past(const Job& job, const Partition& partition, Tres tres);
  // The clock was set forward by this much, or back. No time has passed.
  void shift_clock(int64_t seconds);

  // Charges running jobs, lets usage decay and ranks the users, if a period has passed.
  void advance(UnixTime now);
  // When advance() next has something to do.
  std::optional<UnixTime> next_period() const;
  size_t memory_bytes() const;

 private:
  std::unique_ptr<AccountBooks> books_;
};

}  // namespace bulkhead::control::inline accounts
