#include "front/cli/run/step_parts.h"

#include <algorithm>
#include <utility>

#include "base/environment.h"
#include "base/format.h"
#include "base/hostlist.h"
#include "model/het_job.h"
#include "model/job_environment.h"

namespace bulkhead::front::inline cli {
namespace {

constexpr std::string_view kOfWholeStep[] = {"SLURM_JOB_NODELIST",   "SLURM_NODELIST",
                                             "SLURM_JOB_NUM_NODES",  "SLURM_JOB_CPUS_PER_NODE",
                                             "SLURM_STEP_ID",        "SLURM_STEPID",
                                             "SLURM_STEP_NODELIST",  "SLURM_STEP_NUM_NODES",
                                             "SLURM_STEP_NUM_TASKS", "SLURM_STEP_TASKS_PER_NODE",
                                             "SLURM_TASKS_PER_NODE", "SLURM_NNODES",
                                             "SLURM_NTASKS",         "SLURM_NPROCS"};

// As if one job had just the step's nodes.
Environment describe_whole(const StepParts& parts) {
  Job job = parts.front().granted.job;
  Step step = parts.front().granted.step;
  shares_of(job).clear();
  step.shares.clear();
  for (const auto& [options, granted] : parts) {
    std::vector<std::string> nodes = node_names(granted.step.shares);
    std::ranges::sort(nodes);
    for (const NodeShare& share : shares_of(granted.job)) {
      if (std::ranges::binary_search(nodes, share.node)) shares_of(job).push_back(share);
    }
    step.shares.insert(step.shares.end(), granted.step.shares.begin(), granted.step.shares.end());
  }
  const std::string nodes = job.run->allocation.node_list = fold_hostlist(node_names(step.shares));
  Environment variables = job_variables(job, "");
  overlay_variables(variables, step_variables(step, nodes));
  std::erase_if(variables, [](const std::string& entry) {
    return std::ranges::count(kOfWholeStep, variable_name(entry)) == 0;
  });
  return variables;
}

}  // namespace

std::vector<MpiNode> joint_world(const StepParts& parts) {
  std::vector<MpiNode> nodes;
  if (parts.size() == 1) return nodes;
  for (const StepPart& part : parts) {
    const Step& step = part.granted.step;
    auto share = step.shares.begin();
    for (std::vector<uint32_t>& ranks : ranks_by_node(step))
      nodes.push_back({(share++)->node, std::move(ranks)});
  }
  return nodes;
}

std::vector<std::string> joint_variables(const StepParts& parts) {
  Environment variables = parts.size() > 1 ? describe_whole(parts) : Environment();
  const Job& first = parts.front().granted.job;
  if (!is_het(first)) return variables;
  for (const char* name : {"SLURM_JOB_ID", "SLURM_JOBID"})
    variables.push_back(format("{}={}", name, leader_of(first)));
  // Inside the job, the tasks inherit these.
  if (!parts.front().options->step.job) overlay_variables(variables, het_variables(first));
  return variables;
}

void JointStreams::add_viewer(size_t node, Fd socket) {
  for (Part& part : parts_) {
    if (node < part.nodes) return part.streams.add_viewer(node, std::move(socket));
    node -= part.nodes;
  }
}

void JointStreams::dismiss_viewers() {
  for (Part& part : parts_) part.streams.dismiss_viewers();
}

Instant JointStreams::watch(PollSet& set) {
  Instant due = kNever;
  for (Part& part : parts_) due = std::min(due, part.streams.watch(set));
  return due;
}

void JointStreams::hurry() {
  for (Part& part : parts_) part.streams.hurry();
}

void JointStreams::end_when_dry() {
  for (Part& part : parts_) part.streams.end_when_dry();
}

bool JointStreams::done() const {
  return std::ranges::all_of(parts_, [](const Part& part) { return part.streams.done(); });
}

int JointStreams::write_error() const {
  for (const Part& part : parts_) {
    if (const int code = part.streams.write_error()) return code;
  }
  return 0;
}

}  // namespace bulkhead::front::inline cli
