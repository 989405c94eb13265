// A node of a Slurm cluster, as `bulkhead doctor`, `ledger`, `report` and the health check see it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/lines.h"
#include "config/plugstack.h"
#include "node/ledger/ledger.h"
#include "slurm_plugin/scontrol.h"
#include "slurm_plugin/settings.h"

namespace bulkhead::slurm_plugin {

struct SlurmCheck {
  std::string name;
  std::string promise;
  std::string problem;  // empty if it holds
  std::string remedy;
  bool breaks_jobs = false;
};

class SlurmNode {
 public:
  // Nothing if this host has no slurm.conf, or no scontrol of Slurm's. It contacts no host.
  static std::optional<SlurmNode> find();

  const std::string& name() const { return origin_.node; }
  bool has_plugin() const { return plugin_.has_value(); }
  // Those of the plugin's line; without one, the defaults.
  const PluginSettings& settings() const { return settings_; }
  bool only_warns() const { return plugin_ && slurm_plugin::only_warns(plugin_->arguments); }
  Scontrol scontrol() const;

  // With a new sample, which needs root.
  Result<node::Ledger> sample_ledger() const;
  std::vector<SlurmCheck> check() const;

 private:
  SlurmCheck check_plugin() const;
  std::string module_problem() const;
  SlurmCheck check_host_segments() const;

  SlurmOrigin origin_;
  std::vector<ConfigLine> conf_;
  std::optional<SpankPlugin> plugin_;
  PluginSettings settings_;
  std::string settings_error_;
};

}  // namespace bulkhead::slurm_plugin
