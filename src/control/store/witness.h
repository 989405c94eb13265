// A store cannot show that it has lost its last commits, or that it is not the one of yesterday. So
// each controller notes the store's stamp outside it. A note is written after the commit and is not
// synced: it costs a microsecond, and may be behind the store but never ahead.
#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/fd.h"
#include "control/store/database.h"
#include "control/store/stamp.h"

namespace bulkhead::control::inline store {

class Witness {
 public:
  // A shared file has a second note beside it, which tells the standbys.
  Witness(const std::string& state_directory, StoreAddress store);

  // Fails with kStoreLoss unless `found` follows the notes.
  Result<> check(const Stamp& found) const;
  std::vector<Stamp> notes() const;
  void note(const Stamp& stamp);
  // For a standby: notes how far the leader has got.
  void follow_leader();
  // A node has this job and the store has not. Every store is refused until one is accepted.
  Error note_lost_job(JobId job);

 private:
  void write(size_t index, const Stamp& stamp);

  StoreAddress store_;
  std::vector<std::string> paths_;  // its own first
  std::optional<Database> server_;  // a standby's connection

  std::mutex mutex_;  // for the rest
  std::vector<Fd> files_;
  bool has_seen_loss_ = false;
};

}  // namespace bulkhead::control::inline store
