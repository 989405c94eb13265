#include "cli/commands.h"
#include "cli/console.h"

namespace bulkhead {

int sacctmgr_main(int /*argc*/, char** /*argv*/) {
  print_error("not supported");
  return 1;
}

}  // namespace bulkhead
