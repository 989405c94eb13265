

#include <utility>

#include "control/server/server.h"
#include "control/store/copy.h"
#include "control/store/purge.h"
#include "io/log.h"

namespace bulkhead {
namespace {

constexpr std::chrono::hours kTimeBetweenPurges(1);

}  // namespace

struct Server::PurgeTask {
  PurgeJobs order;
  std::optional<ClientId> asker;  // none: it is PurgeJobAfter's
  int64_t age = 0;                // PurgeJobAfter, when it began
  std::optional<Purge> purge;
};

bool Server::take_store_request(const Asked& asked) {
  const auto& body = std::get<UpkeepRequest>(asked.request).body;
  const Caller& caller = asked.caller;
  if (const auto* order = std::get_if<TakeOver>(&body)) {
    hand_over(caller.id, order->controller);
    return true;
  }
  const auto* backup = std::get_if<BackUp>(&body);
  const auto* purge = std::get_if<PurgeJobs>(&body);
  if (backup == nullptr && purge == nullptr) return false;
  const std::string& path = backup != nullptr ? backup->path : purge->archive;
  const bool is_sound = (path.starts_with('/') && path.find('\0') == std::string::npos) ||
                        (purge != nullptr && path.empty());
  if (!is_trusted(asked)) {
    reply(caller.id, access_denied("this writes files with the controller's rights, so it is for "
                                   "root, SlurmUser and the cluster's owner"));
  } else if (!is_sound) {
    reply(caller.id, Refusal{.message = "The file needs an absolute path"});
  } else if (std::exchange(has_chore_, true)) {
    reply(caller.id, Refusal{.message = "Another backup or purge is under way"});
  } else if (backup != nullptr) {
    start_backup(caller.id, path);
  } else {
    continue_purge(std::make_shared<PurgeTask>(PurgeTask{*purge, caller.id}));
  }
  return true;
}

void Server::start_backup(ClientId asker, const std::string& path) {
  copier_.post([this, asker, path] {
    loop_.post([this, asker, path, made = back_up(candidacy_.store(), path, patience())] {
      has_chore_ = false;
      if (!made) {
        log(Severity::kError, "no backup: {}", made.error().message);
        const std::string& host = candidacy_.candidate().name;
        return reply(asker, Refusal{.message = format("on {}: {}", host, made.error().message)});
      }
      log(Severity::kInfo, "wrote the backup {}", path);
      reply(asker, Changed{});
    });
  });
}

void Server::plan_purge() {
  const int64_t age = settings_.cluster->upkeep.purge_after_seconds;
  if (age == 0) return;
  next_purge_.after(kTimeBetweenPurges, [this] { plan_purge(); });
  if (std::exchange(is_purging_, true)) return;
  continue_purge(std::make_shared<PurgeTask>(PurgeTask{{unix_now() - age}, std::nullopt, age}));
}

// On the writer's thread, so that it takes turns with the commits.
void Server::continue_purge(const std::shared_ptr<PurgeTask>& task) {
  const auto advance = [this, task]() -> Result<bool> {
    if (!task->purge) {
      BH_LET(task->purge, Purge::begin(candidacy_.store(), task->order.before, task->order.archive,
                                       static_cast<int64_t>(store_->epoch()), patience()));
    }
    return task->purge->advance();
  };
  writer_.post([this, task, advance] {
    loop_.post([this, task, more = advance()] {
      const bool is_wanted =
          task->asker || task->age == settings_.cluster->upkeep.purge_after_seconds;
      if (more && *more && is_wanted) return continue_purge(task);
      const uint64_t removed = task->purge ? task->purge->removed() : 0;
      if (!more) log(Severity::kError, "cannot purge: {}", more.error().message);
      if (removed > 0) log(Severity::kInfo, "purged {} job records", removed);
      (task->asker ? has_chore_ : is_purging_) = false;
      if (!is_wanted) plan_purge();
      if (!task->asker) return;
      reply(*task->asker, more ? Reply(Purged{removed}) : Refusal{.message = more.error().message});
    });
  });
}

}  // namespace bulkhead
