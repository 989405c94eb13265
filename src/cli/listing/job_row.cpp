#include "cli/listing/job_row.h"

#include <map>

namespace bulkhead {
namespace {

struct TresAmounts {
  uint32_t cpus = 0;
  uint32_t nodes = 0;
  uint64_t memory_mb = 0;
  std::map<std::string, uint64_t> others;

  // Of the generic resources only GPUs are listed, as at most sites.
  void add_gpus(const std::vector<Counted>& gres, uint64_t times) {
    for (const Counted& item : gres) {
      if (item.name != "gpu") continue;
      others["gres/gpu"] += item.count * times;
      if (!item.type.empty()) others["gres/gpu:" + item.type] += item.count * times;
    }
  }
};

std::string format_tres(const TresAmounts& amounts, const JobRow& row, TresOrder order) {
  std::string others;
  for (const auto& [name, count] : amounts.others) others += format(",{}={}", name, count);
  std::string memory;
  if (amounts.memory_mb != 0) {
    memory = ",mem=" + size_cell(amounts.memory_mb, 'M', row.context->sizes).text;
  }
  if (order == TresOrder::kQueue) {
    return format("cpu={0}{1},node={2},billing={0}{3}", amounts.cpus, memory, amounts.nodes,
                  others);
  }
  const std::string billing = row.step != nullptr ? "" : format("billing={},", amounts.cpus);
  return format("{}cpu={}{}{},node={}", billing, amounts.cpus, others, memory, amounts.nodes);
}

bool failed_to_launch(const Job& job) {
  return job.outcome && job.outcome->cause == kCauseLaunchFailure;
}

}  // namespace

Cell JobRow::id() const {
  const Job& record = job();
  std::string text = display_id(record);
  if (step != nullptr) text.append(".").append(step_name(step->id));
  // Sorts by array, then task, then step.
  constexpr int kTaskBits = 22;
  constexpr int kStepBits = 9;
  static_assert(kLargestIndex < 1U << kTaskBits);
  int64_t rank = int64_t{record.array ? record.array->id : record.id} << kTaskBits;
  if (record.array && !record.array->tasks.empty()) rank += record.array->tasks.front();
  rank <<= kStepBits;
  if (step != nullptr) rank += std::min(step->id, (1U << kStepBits) - 1);
  return {std::move(text), rank};
}

const std::vector<NodeShare>* JobRow::shares() const {
  if (step != nullptr) return &step->shares;
  return job().run ? &job().run->shares : nullptr;
}

const Outcome* JobRow::outcome() const {
  if (step != nullptr) return step->outcome && step->end_time != 0 ? &*step->outcome : nullptr;
  return job().outcome ? &*job().outcome : nullptr;
}

std::string JobRow::nodes() const { return shares() != nullptr ? folded_nodes(*shares()) : ""; }

UnixTime JobRow::start_time() const {
  if (step != nullptr) return step->start_time;
  return job().run ? job().run->start_time : 0;
}

UnixTime JobRow::end_time() const { return step != nullptr ? step->end_time : job().end_time; }

int64_t JobRow::elapsed() const {
  if (start_time() == 0) return 0;
  return std::max<int64_t>(0, (end_time() != 0 ? end_time() : context->now) - start_time());
}

uint32_t JobRow::time_limit() const {
  if (step != nullptr) return step->time_limit_minutes;
  return spec().time_limit_minutes.value_or(kNoTimeLimit);
}

uint32_t JobRow::cpu_count() const {
  return shares() != nullptr ? total_cpus(*shares()) : least_cpus(request());
}

uint32_t JobRow::node_count() const {
  return shares() != nullptr ? shares()->size() : least_nodes(request());
}

uint32_t JobRow::task_count() const {
  if (step != nullptr && step->id == kBatchStep) return 1;
  return shares() != nullptr ? total_tasks(*shares()) : least_tasks(request());
}

std::string JobRow::exit_code() const {
  return outcome() != nullptr ? format("{}:{}", outcome()->exit_code, outcome()->signal) : "0:0";
}

std::string JobRow::explanation() const {
  return outcome() != nullptr ? outcome()->explanation : "";
}

std::string JobRow::user() const {
  return spec().user.empty() ? cached_user_name(spec().uid) : spec().user;
}

UnixTime JobRow::expected_start() const {
  if (job().run) return job().run->start_time;
  if (job().state != JobState::kPending) return job().end_time;
  return spec().begin_time > context->now ? spec().begin_time : 0;
}

UnixTime JobRow::expected_end() const {
  return job().end_time != 0 ? job().end_time : deadline_of(job());
}

uint64_t JobRow::requested_memory_mb() const {
  const Resources& wanted = request();
  if (wanted.memory_per_cpu_mb) return *wanted.memory_per_cpu_mb * least_cpus(wanted);
  return wanted.memory_per_node_mb.value_or(0) * least_nodes(wanted);
}

std::string JobRow::reason() const {
  if (job().state == JobState::kPending) return text_or(view->wait_reason, "None");
  if (!job().outcome) return "None";
  if (failed_to_launch(job())) return "JobLaunchFailure";
  switch (job().outcome->state) {
    case JobState::kFailed:
      return "NonZeroExitCode";
    case JobState::kTimeout:
      return "TimeLimit";
    case JobState::kOutOfMemory:
      return "OutOfMemory";
    case JobState::kNodeFail:
      return "NodeDown";
    default:
      return "None";
  }
}

std::string JobRow::explained_reason() const {
  return failed_to_launch(job()) ? text_or(job().outcome->explanation, reason()) : reason();
}

std::string JobRow::leftovers() const {
  if (!job().run) return "";
  std::vector<std::string> items;
  for (const Leftover& leftover : job().run->leftovers) {
    items.push_back(format("{}:{}", leftover.kind, leftover.count));
    if (leftover.bytes == 0) continue;
    items.back() += format("({})", size_cell((leftover.bytes + 1023) / 1024, 'K').text);
  }
  return join(items, ",");
}

std::string requested_tres(const JobRow& row, TresOrder order) {
  const Resources& request = row.request();
  TresAmounts amounts{least_cpus(request), least_nodes(request), row.requested_memory_mb()};
  amounts.add_gpus(request.gres, amounts.nodes);
  return format_tres(amounts, row, order);
}

std::string allocated_tres(const JobRow& row, TresOrder order) {
  if (row.shares() == nullptr) return "";
  TresAmounts amounts{row.cpu_count(), row.node_count(), total_memory_mb(*row.shares())};
  for (const NodeShare& share : *row.shares()) amounts.add_gpus(share.gres, 1);
  return format_tres(amounts, row, order);
}

}  // namespace bulkhead
