#include "front/manage/ledger.h"

#include <unistd.h>

#include <algorithm>

#include "base/files.h"
#include "front/console/console.h"
#include "front/manage/site.h"
#include "node/ledger/ledger_text.h"
#include "slurm_plugin/node_ledger.h"
#include "slurm_plugin/slurm_node.h"
#include "wire/state_paths.h"

namespace bulkhead::front::inline manage {
namespace {

Result<int> show_slurm_ledger(const slurm_plugin::SlurmNode& node, bool json) {
  std::optional<node::Ledger> ledger;
  if (geteuid() == 0) {
    BH_LET(ledger, node.sample_ledger());
  } else if (ledger = slurm_plugin::read_node_ledger(node.settings()); !ledger) {
    return fail(
        "this Slurm node has no ledger yet; the plugin, bulkhead-health or root starts one");
  }
  print(json ? node::ledger_json(node.name(), *ledger)
             : node::ledger_report(node.name(), *ledger, false));
  return 0;
}

}  // namespace

Result<int> run_ledger(const std::string& state, const std::string& node, bool json) {
  const StatePaths paths{state_to_ask(state)};
  std::vector<std::string> nodes =
      node.empty() ? list_directory(paths.file("nodes")) : std::vector{node};
  if (state.empty() && (nodes.empty() || !exists(paths.ledger(nodes.front())))) {
    const auto slurm = slurm_plugin::SlurmNode::find();
    if (slurm && (node.empty() || node == slurm->name())) return show_slurm_ledger(*slurm, json);
  }
  if (nodes.empty())
    return fail("no agent has kept a ledger in {}; 'bulkhead up' starts one", paths.root);
  std::ranges::sort(nodes);
  for (const std::string& name : nodes) {
    BH_LET(const std::string text, read_file(paths.ledger(name)));
    const auto ledger = node::restore_ledger(text);
    if (!ledger) return fail("{} is damaged", paths.ledger(name));
    if (!json && name != nodes.front()) print("\n");
    print(json ? node::ledger_json(name, *ledger) : node::ledger_report(name, *ledger));
  }
  return 0;
}

}  // namespace bulkhead::front::inline manage
