#include "control/server/maintenance.h"

#include <utility>

#include "control/store/copy.h"
#include "control/store/purge.h"
#include "io/log.h"

namespace bulkhead::control::inline server {
namespace {

constexpr std::chrono::hours kTimeBetweenPurges(1);  // PurgeJobAfter's smallest unit

bool is_absolute_path(const std::string& path) {
  return path.starts_with('/') && path.find('\0') == std::string::npos;
}

}  // namespace

struct Maintenance::PurgeTask {
  PurgeJobs order;
  std::optional<ClientId> asker;  // none: it is PurgeJobAfter's
  int64_t age = 0;                // PurgeJobAfter, when it began
  std::optional<Purge> purge;

  Result<bool> advance(const Term& term) {
    if (!purge) {
      BH_LET(purge, Purge::begin(term.address(), order.before, order.archive,
                                 static_cast<int64_t>(term.epoch()), term.patience()));
    }
    return purge->advance();
  }
};

bool Maintenance::admit(const Asked& asked, bool path_is_sound) {
  const ClientId asker = asked.caller.id;
  if (!settings_.trusts(asked)) {
    callers_.reply(asker,
                   access_denied("this writes files with the controller's rights, so it is for "
                                 "root, SlurmUser and the cluster's owner"));
  } else if (!path_is_sound) {
    callers_.reply(asker, Refusal{.message = "The file needs an absolute path"});
  } else if (std::exchange(has_asker_, true)) {
    callers_.reply(asker, Refusal{.message = "Another backup or purge is under way"});
  } else {
    return true;
  }
  return false;
}

void Maintenance::start_backup(const Asked& asked, const std::string& path) {
  if (!admit(asked, is_absolute_path(path))) return;
  copier_.post([this, asker = asked.caller.id, path] {
    loop_.post([this, asker, path, made = back_up(term_.address(), path, term_.patience())] {
      has_asker_ = false;
      if (!made) {
        log(Severity::kError, "no backup: {}", made.error().message);
        return callers_.reply(
            asker, Refusal{.message = format("on {}: {}", term_.leader(), made.error().message)});
      }
      log(Severity::kInfo, "wrote the backup {}", path);
      callers_.reply(asker, Changed{});
    });
  });
}

void Maintenance::start_purge(const Asked& asked, const PurgeJobs& order) {
  if (admit(asked, order.archive.empty() || is_absolute_path(order.archive)))
    continue_purge(std::make_shared<PurgeTask>(PurgeTask{order, asked.caller.id}));
}

void Maintenance::purge_regularly() {
  const int64_t age = settings_.cluster->upkeep.purge_after_seconds;
  if (age == 0) return;
  next_purge_.after(kTimeBetweenPurges, [this] { purge_regularly(); });
  if (std::exchange(is_purging_, true)) return;
  continue_purge(std::make_shared<PurgeTask>(PurgeTask{{unix_now() - age}, std::nullopt, age}));
}

// The writer's thread outlives this object, so it uses none of its members.
void Maintenance::continue_purge(const std::shared_ptr<PurgeTask>& task) {
  committer_.write_between_commits([this, task, &loop = loop_, &term = term_] {
    loop.post([this, task, more = task->advance(term)] { finish_purge_step(task, more); });
  });
}

void Maintenance::finish_purge_step(const std::shared_ptr<PurgeTask>& task,
                                    const Result<bool>& more) {
  const bool is_wanted = task->asker || task->age == settings_.cluster->upkeep.purge_after_seconds;
  if (more && *more && is_wanted) return continue_purge(task);
  const uint64_t removed = task->purge ? task->purge->removed() : 0;
  if (!more) log(Severity::kError, "cannot purge: {}", more.error().message);
  if (removed > 0) log(Severity::kInfo, "purged {} job records", removed);
  (task->asker ? has_asker_ : is_purging_) = false;
  if (!is_wanted) purge_regularly();
  if (!task->asker) return;
  callers_.reply(*task->asker,
                 more ? Reply(Purged{removed}) : Refusal{.message = more.error().message});
}

}  // namespace bulkhead::control::inline server
