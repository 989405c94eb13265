// Lets the job's owner log in to it.
#include <iterator>

#include "node/keeper/keeper.h"
#include "wire/login_protocol.h"

namespace bulkhead {

void Keeper::admit_login(const AdoptFor& login, std::vector<Fd> descriptors) {
  if (descriptors.size() != 1) return;
  LoginAnswer reply;
  std::vector<Fd> ways_in;
  if (login.uid != setting_.spec().uid) {
    reply.reason = "it is another user's";
  } else if (ending_ || work_is_over()) {
    reply.reason = "it is ending";
  } else if (clock_.is_suspended()) {
    reply.reason = "it is suspended";
  } else if (!is_prepared_) {
    reply = {LoginVerdict::kNotYet, "it is still starting"};
  } else if (Result<Entrance> entrance = compartment_.open_for_login(); !entrance) {
    reply = {LoginVerdict::kNoEntrance, entrance.error().message};
  } else {
    reply = {LoginVerdict::kAdmitted, "", entrance->cgroups.size(), setting_.job_environment({})};
    (void)spool_.note({LoginAdmitted{}});
    unset_variable(reply.variables, "PATH");
    ways_in = std::move(entrance->cgroups);
    std::move(entrance->namespaces.begin(), entrance->namespaces.end(),
              std::back_inserter(ways_in));
  }
  Channel module(std::move(descriptors[0]));
  module.queue(reply.pack(), std::move(ways_in));
  module.flush();
}

}  // namespace bulkhead
