#include "model/het_job.h"

#include <algorithm>
#include <variant>

#include "base/environment.h"
#include "base/format.h"
#include "model/distribution.h"

namespace bulkhead::inline model {
namespace {

constexpr std::string_view kCommonToComponents[] = {
    "SLURM_JOB_USER",     "SLURM_JOB_UID",    "SLURM_JOB_GID",       "SLURM_JOB_START_TIME",
    "SLURM_CLUSTER_NAME", "SLURM_SUBMIT_DIR", "SLURM_RESTART_COUNT", "SLURM_SUBMIT_HOST",
    "SLURM_JOB_GROUP",    "SLURM_HET_SIZE",   "SLURM_PACK_SIZE",     "SLURM_JOB_END_TIME"};

template <class Element, class AnyRequest>
std::span<Element> find_submissions(AnyRequest& request) {
  if (Element* one = std::get_if<Submit>(&request)) return {one, 1};
  if (auto* several = std::get_if<SubmitHetJob>(&request)) return several->components;
  return {};
}

}  // namespace

std::string het_id_set(const Job& job) {
  const HetJob& het = job.spec->het;
  return is_het(job) ? format("{}-{}", het.leader, het.leader + het.components - 1) : "";
}

std::span<Submit> submissions_in(Request& request) { return find_submissions<Submit>(request); }

std::span<const Submit> submissions_in(const Request& request) {
  return find_submissions<const Submit>(request);
}

void add_group_variables(std::vector<std::string>& to, const std::vector<std::string>& entries,
                         uint32_t group) {
  for (const std::string_view entry : entries) {
    const std::string_view name = variable_name(entry);
    if (std::ranges::count(kCommonToComponents, name) != 0) continue;
    to.push_back(format("{}{}{}{}", name, kGroupSuffix, group, entry.substr(name.size())));
  }
}

void add_pack_variables(std::vector<std::string>& environment) {
  for (size_t i = 0, count = environment.size(); i < count; ++i) {
    const size_t at = variable_name(environment[i]).rfind(kGroupSuffix);
    if (at == std::string_view::npos) continue;
    environment.push_back(std::string(environment[i]).replace(at, 4, "_PACK"));
  }
}

std::vector<std::string> het_variables(const Job& job) {
  std::vector<std::string> variables;
  if (job.run->het) variables = job.run->het->variables;
  add_pack_variables(variables);
  for (const char* name : {"SLURM_HET_SIZE", "SLURM_PACK_SIZE"})
    variables.push_back(format("{}={}", name, job.spec->het.components));
  return variables;
}

std::string step_name(const Step& step) {
  return step.het_offset ? format("{}+{}", shared_id(step), *step.het_offset) : step_name(step.id);
}

std::vector<std::vector<uint32_t>> ranks_by_node(const Step& step) {
  std::vector<std::vector<uint32_t>> ranks = tasks_by_node(step);
  for (std::vector<uint32_t>& of_node : ranks) {
    for (uint32_t& rank : of_node) rank += step.first_task;
  }
  return ranks;
}

}  // namespace bulkhead::inline model
