// Lists of trackable resources: "cpu=2,mem=200M,node=1,billing=2".
#pragma once

#include <string>
#include <vector>

#include "api/views/job_row.h"
#include "model/tres.h"

namespace bulkhead::api::inline views {

// With the billing. The allocation is empty before the start.
// Slurm's CpusPerTres, MemPerTres and TresPerTask. Empty if the job asks for no such thing.
std::string cpus_per_tres_text(const Resources& request);
std::string memory_per_tres_text(const Resources& request);
std::string asked_per_task_text(const Resources& request);

Tres requested_tres(const JobRow& row);
Tres allocated_tres(const JobRow& row);
// Of some nodes together. `partition` gives the billing weights, and may be null.
Tres configured_tres(const std::vector<const NodeSpec*>& nodes, const Partition* partition,
                     const ClusterView& cluster);
Tres tres_in_use(const NodeView& node, const ClusterView& cluster);

// The controller's lists begin with cpu, mem, node and billing. Those of accounting are by name.
enum class TresOrder : uint8_t { kQueue, kAccounting };

std::string tres_text(const Tres& tres, TresOrder order = TresOrder::kQueue, SizeStyle sizes = {});
// As a configuration usually spells them: "CPU=1,Mem=0.25G,GRES/gpu=2".
std::string weights_text(const std::vector<TresWeight>& weights);

// "gres" and "gpu:a100"
struct TresParts {
  std::string type;
  std::string name;
};
TresParts split_tres(const std::string& tres);

}  // namespace bulkhead::api::inline views
