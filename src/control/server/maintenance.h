// Backups and purges of the store, beside the running controller.
#pragma once

#include <memory>
#include <string>

#include "control/server/committer.h"

namespace bulkhead::control::inline server {

class Maintenance {
 public:
  Maintenance(EventLoop& loop, const ServerSettings& settings, const Term& term, Callers& callers,
              Committer& committer)
      : loop_(loop), settings_(settings), term_(term), callers_(callers), committer_(committer) {}

  void start_backup(const Asked& asked, const std::string& path);
  void start_purge(const Asked& asked, const PurgeJobs& order);
  // Follows PurgeJobAfter, now and every hour.
  void purge_regularly();

 private:
  struct PurgeTask;

  // Replies if it refuses.
  bool admit(const Asked& asked, bool path_is_sound);
  void continue_purge(const std::shared_ptr<PurgeTask>& task);
  void finish_purge_step(const std::shared_ptr<PurgeTask>& task, const Result<bool>& more);

  EventLoop& loop_;
  const ServerSettings& settings_;
  const Term& term_;
  Callers& callers_;
  Committer& committer_;
  bool has_asker_ = false;   // someone waits for a backup or a purge
  bool is_purging_ = false;  // for PurgeJobAfter
  Timer next_purge_{loop_};
  Workers copier_{1};
};

}  // namespace bulkhead::control::inline server
