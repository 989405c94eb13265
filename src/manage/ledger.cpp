#include "manage/ledger.h"

#include <algorithm>

#include "base/files.h"
#include "cli/console.h"
#include "ledger/ledger_text.h"
#include "wire/state_paths.h"

namespace bulkhead {

Result<int> run_ledger(const std::string& state, const std::string& node, bool json) {
  const StatePaths paths{state.empty() ? find_state_directory() : state};
  std::vector<std::string> nodes =
      node.empty() ? list_directory(paths.file("nodes")) : std::vector{node};
  if (nodes.empty())
    return fail("no agent has kept a ledger in {}; 'bulkhead up' starts one", paths.root);
  std::sort(nodes.begin(), nodes.end());
  for (const std::string& name : nodes) {
    BH_LET(const std::string text, read_file(paths.ledger(name)));
    const auto ledger = restore_ledger(text);
    if (!ledger) return fail("{} is damaged", paths.ledger(name));
    if (!json && name != nodes.front()) print("\n");
    print(json ? ledger_json(name, *ledger) : ledger_report(name, *ledger));
  }
  return 0;
}

}  // namespace bulkhead
