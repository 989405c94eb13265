#include "base/overloaded.h"
#include "server/server.h"

namespace bulkhead {

void Server::take_observation(const Asked& asked) {
  const Caller& caller = asked.caller;
  const Sight sight = controller_->sight_of(asked);
  const auto refuse_it = [&] { reply(caller.id, Refusal{.message = "That is not served yet"}); };
  const Overloaded answer{
      [&](const ShowCaller&) {
        reply(caller.id, CallerView{caller.uid, caller.gid, asked.facts.user_name,
                                    settings_.cluster->name, sight.is_operator});
      },
      [&](const ReadTimeline& request) { read_timeline(caller.id, sight, request); },

      [&](const ShowLedger& request) { show_ledger(caller.id, sight, request); },

      [&](const IssueToken&) { refuse_it(); },
      [&](const AwaitEvents&) { refuse_it(); },
  };
  std::visit(answer, std::get<Observation>(asked.request).body);
}

}  // namespace bulkhead
