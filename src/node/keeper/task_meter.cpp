#include "node/keeper/task_meter.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "base/files.h"
#include "base/text.h"
#include "model/het_job.h"
#include "model/lists.h"
#include "node/contain/processes.h"

namespace bulkhead::node::inline keeper {
namespace {

constexpr uint64_t TaskUse::*kCounters[] = {&TaskUse::cpu_us, &TaskUse::read_bytes,
                                            &TaskUse::written_bytes, &TaskUse::major_faults};

uint64_t without(uint64_t whole, uint64_t part) { return whole - std::min(whole, part); }

// A process's counters include those of the children that it has waited for.
void add_traffic(TaskUse& use, pid_t pid) {
  const std::string io = read_file(format("/proc/{}/io", pid)).value_or("");
  const auto count = [&](std::string_view key) { return keyed_number(io, key).value_or(0); };
  // A mapped file is read and written with no call.
  use.read_bytes += std::max(count("rchar"), count("read_bytes"));
  use.written_bytes += std::max(count("wchar"), count("write_bytes"));
}

// Returns the most that the process has ever held.
uint64_t add_memory(TaskUse& use, pid_t pid) {
  const std::string status = read_file(format("/proc/{}/status", pid)).value_or("");
  const auto bytes = [&](std::string_view key) {
    return keyed_number(status, key).value_or(0) * 1024;
  };
  use.memory_bytes += bytes("RssAnon") + bytes("RssShmem") + bytes("VmSwap");
  use.mapped_file_bytes = std::max(use.mapped_file_bytes, bytes("RssFile"));
  return without(bytes("VmHWM"), bytes("RssFile"));
}

struct NodeRanks {
  uint32_t node = 0;
  std::vector<uint32_t> ranks{0};  // a script's step has no shares here
};

NodeRanks ranks_on(const Step& step, const std::string& node) {
  const auto share = std::ranges::find(step.shares, node, &NodeShare::node);
  if (share == step.shares.end()) return {};
  const auto index = static_cast<uint32_t>(share - step.shares.begin());
  return {index, std::move(ranks_by_node(step)[index])};
}

}  // namespace

void TaskSlot::note_exit(const rusage& usage) {
  constexpr uint64_t kBlockBytes = 512;
  const auto in_us = [](const timeval& time) -> uint64_t {
    return time.tv_sec * 1'000'000 + time.tv_usec;
  };
  at_exit = {.memory_bytes = static_cast<uint64_t>(usage.ru_maxrss) * 1024,
             .cpu_us = in_us(usage.ru_utime) + in_us(usage.ru_stime),
             .read_bytes = usage.ru_inblock * kBlockBytes,
             .written_bytes = usage.ru_oublock * kBlockBytes,
             .major_faults = static_cast<uint64_t>(usage.ru_majflt)};
  has_ended = true;
}

void TaskMeter::Unmap::operator()(TaskSlot* slots) const { munmap(slots, count * sizeof *slots); }

Result<> TaskMeter::open(uint32_t tasks) {
  if (tasks <= 1) return {};
  // Populated here, or the step would be charged for the pages.
  void* pages = mmap(nullptr, tasks * sizeof(TaskSlot), PROT_READ | PROT_WRITE,
                     MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  if (pages == MAP_FAILED) return fail_errno("cannot make the table of {} tasks", tasks);
  slots_ = {static_cast<TaskSlot*>(pages), Unmap{tasks}};
  std::uninitialized_value_construct_n(slots_.get(), tasks);
  return {};
}

std::vector<TaskUse> TaskMeter::sample(const std::vector<pid_t>& processes) const {
  std::vector<TaskUse> uses(std::max<size_t>(1, slots().size()));
  if (slots().empty()) {
    // Its cgroup knows the rest.
    for (const pid_t pid : processes) add_traffic(uses.front(), pid);
    return uses;
  }
  // Each task leads a process group, by which its orphans are known.
  std::map<pid_t, size_t> owners;
  for (size_t local = 0; local < uses.size(); ++local) {
    const TaskSlot& slot = slots()[local];
    if (slot.pid != 0) owners[slot.pid] = local;
    if (!slot.has_ended) continue;
    for (const auto counter : kCounters) uses[local].*counter = slot.at_exit.*counter;
  }
  std::vector<uint64_t> spikes(uses.size());
  for (const pid_t pid : processes) {
    const std::optional<ProcessInfo> process = read_process(pid);
    if (!process) continue;
    const size_t* owner = find_in(owners, pid);
    if (owner != nullptr && slots()[*owner].has_ended) owner = nullptr;  // the number is used again
    if (owner == nullptr) owner = find_in(owners, process->parent);
    if (owner == nullptr) owner = find_in(owners, getpgid(pid));
    if (owner == nullptr) continue;
    const size_t local = owners[pid] = *owner;
    uses[local].cpu_us += process->user_cpu_us + process->system_cpu_us;
    uses[local].major_faults += process->major_faults;
    add_traffic(uses[local], pid);
    spikes[local] = std::max(spikes[local], add_memory(uses[local], pid));
  }
  for (size_t local = 0; local < uses.size(); ++local)
    uses[local].memory_bytes = std::max(uses[local].memory_bytes, spikes[local]);
  return uses;
}

void TaskMeter::take(uint32_t local, const TaskUse& sample) {
  highest_.resize(std::max<size_t>(1, slots().size()));
  if (local >= highest_.size()) return;
  const auto raise = [&](uint64_t TaskUse::*figure) {
    highest_[local].*figure = std::max(highest_[local].*figure, sample.*figure);
  };
  for (const auto counter : kCounters) raise(counter);
  raise(&TaskUse::memory_bytes);
  raise(&TaskUse::mapped_file_bytes);
}

TaskUse TaskMeter::use_of(size_t local, const Usage& whole) const {
  TaskUse use = highest_.empty() ? TaskUse() : highest_[local];
  TaskUse known;
  if (slots().empty()) {
    known = {.memory_bytes = whole.max_rss_bytes.value_or(0),
             .cpu_us = whole.user_cpu_us.value_or(0) + whole.system_cpu_us.value_or(0),
             .read_bytes = whole.read_bytes.value_or(0),
             .written_bytes = whole.written_bytes.value_or(0),
             .major_faults = whole.major_faults.value_or(0)};
  } else if (slots()[local].has_ended) {
    known = slots()[local].at_exit;
    known.memory_bytes = without(known.memory_bytes, use.mapped_file_bytes);
  }
  use.memory_bytes = std::max(use.memory_bytes, known.memory_bytes);
  for (const auto counter : kCounters) use.*counter = std::max(use.*counter, known.*counter);
  return use;
}

void TaskMeter::add_to(Usage& usage, const Step& step, const std::string& node) const {
  const bool is_only_task = slots().empty() && step.shares.size() <= 1;
  if (is_only_task && highest_.empty()) return;
  // As when the helper itself was killed.
  const auto is_unseen = [](const TaskSlot& slot) { return !slot.has_ended; };
  if (highest_.empty() && std::ranges::any_of(slots(), is_unseen)) return;
  const NodeRanks here = ranks_on(step, node);
  if (here.ranks.size() != std::max<size_t>(1, slots().size())) return;
  TaskSpread all{.tasks = static_cast<uint32_t>(here.ranks.size())};
  // Shared pages count in each process, but no task can have held more than the step.
  const uint64_t most_memory = usage.max_rss_bytes.value_or(UINT64_MAX);
  for (size_t local = 0; local < here.ranks.size(); ++local) {
    const TaskUse use = use_of(local, usage);
    const auto add = [&](std::optional<Spread>& spread, uint64_t amount,
                         uint64_t most = UINT64_MAX) {
      const TaskAmount own{amount, here.ranks[local], here.node};
      merge_spread(spread, Spread{own, own, std::min(amount, most)});
    };
    add(all.read_bytes, use.read_bytes);
    add(all.written_bytes, use.written_bytes);
    if (is_only_task) continue;
    add(all.cpu_us, use.cpu_us);
    add(all.major_faults, use.major_faults);
    if (usage.max_rss_bytes || !slots().empty())
      add(all.memory_bytes, use.memory_bytes, most_memory);
  }
  // Only now, so that tasks which all exceed it are still told apart.
  if (all.memory_bytes) {
    for (TaskAmount* extreme : {&all.memory_bytes->most, &all.memory_bytes->least})
      extreme->amount = std::min(extreme->amount, most_memory);
  }
  usage.tasks.emplace() = all;
}

std::vector<StepProcess> TaskMeter::identify(const std::vector<pid_t>& processes, pid_t first,
                                             const Step& step, const std::string& node) const {
  std::map<pid_t, uint32_t> tasks;
  for (uint32_t local = 0; local < slots().size(); ++local) {
    if (!slots()[local].has_ended) tasks[slots()[local].pid] = local;
  }
  if (step.id == kBatchStep) {
    tasks[first] = 0;
  } else if (slots().empty()) {
    // The helper's other children stay in its process group.
    const auto leader =
        std::ranges::find_if(processes, [](pid_t pid) { return getpgid(pid) == pid; });
    if (leader != processes.end()) tasks[*leader] = 0;
  }
  const NodeRanks here = ranks_on(step, node);
  std::vector<StepProcess> listed;
  for (const pid_t pid : processes) {
    const uint32_t* local = find_in(tasks, pid);
    const bool is_task = local != nullptr && *local < here.ranks.size();
    listed.push_back(is_task ? StepProcess{pid, *local, here.ranks[*local]} : StepProcess{pid});
  }
  return listed;
}

}  // namespace bulkhead::node::inline keeper
