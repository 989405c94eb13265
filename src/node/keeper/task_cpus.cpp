#include "node/keeper/task_cpus.h"

#include <algorithm>

#include "base/text.h"
#include "model/lists.h"
#include "model/system_cpus.h"
#include "node/contain/host.h"

namespace bulkhead::node::inline keeper {
namespace {

constexpr size_t kLongestMaskList = 65536;  // half of what the kernel allows a variable

TaskShape shape_of(const JobSetting& setting, const Step& step, const NodeShare& share,
                   const AttachStep& request) {
  const NodeSpec& node = setting.start.site.node;
  TaskShape shape{share.tasks, step.cpus_per_task, request.threads_per_core,
                  parse_distribution(step.layout.distribution).value_or(Distribution()),
                  node.cpus / std::max(1U, node.sockets)};
  if (fills_sockets(shape.distribution).value_or(setting.spec().resources.fills_sockets == true))
    shape.distribution.sockets = Dealing::kBlock;
  return shape;
}

const char* kind_of_list(BindTo target) {
  if (target == BindTo::kCpuMap) return "MAP ";
  if (target == BindTo::kDomainMap) return "LDMAP";
  return target == BindTo::kDomainMask ? "LDMASK" : "MASK";
}

}  // namespace

Result<TaskCpus> TaskCpus::plan(const JobSetting& setting, const Step& step, const NodeShare& share,
                                const AttachStep& request) {
  TaskCpus made;
  made.setting_ = &setting;
  made.share_ = &share;
  made.of_step_ = setting.host_cpus(share.cpus);
  made.shape_ = shape_of(setting, step, share, request);
  BH_TRY(made.choose_binding(step, request));
  // Nodes that share a machine, or claim more than it has, would crowd its first CPUs. There only
  // a list binds, and it may name any.
  if (!made.is_described_ || (!made.has_own_cpus() && made.binding_.sets.empty())) return made;
  BH_LET(made.bound_,
         bind_tasks(made.binding_,
                    made.has_own_cpus() ? made.threads_of_step() : made.threads_of_host(),
                    made.shape_));
  return made;
}

bool TaskCpus::has_own_cpus() const {
  const KeeperStart& start = setting_->start;
  return (start.has_own_threads || !start.host_cpus.empty()) &&
         start.threads.size() == setting_->share().cpus.size();
}

// The step's own word comes first, and then the site's.
Result<> TaskCpus::choose_binding(const Step& step, const AttachStep& request) {
  BH_LET(binding_, parse_cpu_binding(request.cpu_binding));
  BH_LET(const CpuBinding site, parse_cpu_binding(step.layout.site_binding));
  BH_LET(const CpuBinding fallback, parse_cpu_binding(step.layout.fallback_binding));
  shape_.fallback = fallback.target;
  if (binding_.target == BindTo::kDefault) binding_.target = site.target;
  if (request.cpu_binding.empty()) binding_.verbose = site.verbose;
  is_described_ = !request.cpu_binding.empty() || binding_.verbose ||
                  (has_own_cpus() && site.target != BindTo::kNone);
  return {};
}

// Beside the share's CPUs. Without CPUs of its own, the node is taken to be as it is configured.
std::vector<HostCpu> TaskCpus::threads_of_step() const {
  const NodeSpec& node = setting_->start.site.node;
  const Cpus& of_job = setting_->share().cpus;
  std::vector<HostCpu> threads;
  for (const uint32_t cpu : share_->cpus) {
    const size_t place = std::ranges::lower_bound(of_job, cpu) - of_job.begin();
    const uint32_t socket = socket_of_cpu(node, cpu);
    threads.push_back(has_own_cpus() && place < of_job.size()
                          ? setting_->start.threads[place]
                          : HostCpu{cpu, cpu / cpus_per_core(node), socket, socket});
  }
  return threads;
}

std::vector<HostCpu> TaskCpus::threads_of_host() const {
  const std::vector<HostCpu>& known = setting_->start.threads;
  std::vector<HostCpu> threads;
  for (const uint32_t number : allowed_cpus()) {
    const auto found = std::ranges::find(known, number, &HostCpu::number);
    threads.push_back(found != known.end() ? *found : HostCpu{number, number});
  }
  return threads;
}

std::vector<TaskCpus::Cpus> TaskCpus::places(bool as_if_bound) const {
  std::vector<Cpus> places(share_->tasks, share_->cpus);
  if (!has_own_cpus()) {
    if (!as_if_bound || !binding_.sets.empty()) return places;
    return bind_tasks(binding_, threads_of_step(), shape_).value_or(places);
  }
  const std::vector<HostCpu> threads = threads_of_step();
  for (size_t task = 0; task < bound_.size(); ++task) {
    places[task].clear();
    for (size_t i = 0; i < threads.size(); ++i) {
      if (std::ranges::binary_search(bound_[task], threads[i].number))
        places[task].push_back(share_->cpus[i]);
    }
  }
  return places;
}

// Slurm tells the tasks of the masks that it has worked out, not of what was asked.
bool TaskCpus::uses_masks() const {
  if (bound_.empty() || !binding_.sets.empty()) return false;
  return binding_.target != BindTo::kNone || share_->cpus.size() < setting_->start.site.node.cpus;
}

Environment TaskCpus::variables() const {
  if (!is_described_) return {};
  std::string_view type = word_for(binding_.target);
  std::string list = binding_.list;
  if (uses_masks()) {
    const bool is_one = is_unbound(binding_.target) &&
                        bound_.front().size() == share_->cpus.size() &&
                        std::ranges::count(bound_, bound_.front()) == std::ssize(bound_);
    std::vector<std::string> masks;
    for (size_t task = 0; task < (is_one ? 1 : bound_.size()); ++task)
      masks.push_back(format_wide_mask(bound_[task], setting_->start.site.node.cpus));
    if (std::string text = join(masks, ","); text.size() <= kLongestMaskList) {
      type = word_for(BindTo::kCpuMask);
      list = std::move(text);
    }
  }
  const char* voice = binding_.verbose ? "verbose" : "quiet";
  return {format("SLURM_CPU_BIND={}{}{}{}", voice, type.empty() ? "" : ",", type, list),
          format("SLURM_CPU_BIND_VERBOSE={}", voice), format("SLURM_CPU_BIND_TYPE={}", type),
          "SLURM_CPU_BIND_LIST=" + list};
}

// In Slurm's words, which people's notes and scripts know.
std::string TaskCpus::report(const std::string& task) const {
  const bool is_set = uses_masks() || !binding_.sets.empty();
  return format("cpu-bind={} - {}: mask {}{}\n", is_set ? kind_of_list(binding_.target) : "NONE",
                task, format_cpu_mask(allowed_cpus()), is_set ? " set" : "");
}

}  // namespace bulkhead::node::inline keeper
