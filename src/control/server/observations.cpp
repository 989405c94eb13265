#include <unistd.h>

#include "base/overloaded.h"
#include "control/server/server.h"

namespace bulkhead {

void Server::take_observation(const Asked& asked) {
  const Caller& caller = asked.caller;
  const Sight sight = controller_->sight_of(asked);
  const Overloaded answer{
      [&](const ShowCaller&) {
        reply(caller.id, CallerView{caller.uid, caller.gid, asked.facts.user_name,
                                    settings_.cluster->name, sight.is_operator});
      },
      [&](const ReadTimeline& request) { read_timeline(caller.id, sight, request); },
      [&](const ShowLedger& request) { show_ledger(caller.id, sight, request); },
      [&](IssueToken wish) {
        if (wish.user.empty()) wish.user = asked.facts.user_name;
        tokens_.issue({std::move(wish), caller.uid, is_trusted(asked), asked.facts.token_expiry},
                      [this, to = caller.id](Reply made) { reply(to, std::move(made)); });
      },
      [&](const AwaitEvents& request) { events_.await(asked, request, *controller_); },
  };
  std::visit(answer, std::get<Observation>(asked.request).body);
}

bool Server::is_trusted(const Asked& asked) const {
  const std::string& slurm_user = settings_.cluster->membership.slurm_user;
  return asked.caller.uid == 0 || asked.caller.uid == geteuid() ||
         (!slurm_user.empty() && asked.facts.user_name == slurm_user);
}

}  // namespace bulkhead
