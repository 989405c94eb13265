// The input is a file for "sacctmgr load".
#include "control/accounts/accounts.h"
#include "control/accounts/flat_file.h"
#include "input.h"

namespace bulkhead {

void fuzz(std::string_view input) {
  const auto commands = control::read_flat_file(input, "test");
  if (!commands) return;
  const ClusterConfig config{.name = "test"};
  control::Accounts accounts(config, {}, 0);
  (void)accounts.take_changes();
  if (accounts.answer({"root", true}, {.commands = *commands}, 0)) return;
  require(accounts.take_changes().empty(), "a load that is refused changes nothing");
}

}  // namespace bulkhead
