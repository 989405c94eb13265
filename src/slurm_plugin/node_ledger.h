// The ledger of a Slurm node. No daemon keeps it: watchers and the health check take turns.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "base/fd.h"
#include "node/contain/cgroup.h"
#include "node/ledger/ledger.h"
#include "slurm_plugin/settings.h"

namespace bulkhead::slurm_plugin {

// Makes the directory if need be. The lock lasts until every copy of the descriptor is closed.
Result<Fd> lock_run_directory(const PluginSettings& settings, const char* name, int flags = 0);

// The jobs whose watchers are alive.
std::vector<uint32_t> watched_jobs(const PluginSettings& settings);

Result<node::Ledger> edit_node_ledger(const PluginSettings& settings,
                                      const std::function<void(node::Ledger&)>& change);
// Takes a sample, and then applies `change`. Without `dying_cgroups`, the last count stands.
Result<node::Ledger> update_node_ledger(const PluginSettings& settings,
                                        std::optional<uint64_t> dying_cgroups,
                                        const std::function<void(node::Ledger&)>& change);
// Nothing if there is none from this boot.
std::optional<node::Ledger> read_node_ledger(const PluginSettings& settings);
// Enters the job's end. If that leaves the node idle, frees its dead cgroups, which takes seconds.
void leave_node(const PluginSettings& settings, uint32_t job,
                const std::optional<node::Cgroup>& all_jobs);

}  // namespace bulkhead::slurm_plugin
