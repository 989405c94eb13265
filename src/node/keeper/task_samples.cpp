#include "node/keeper/task_samples.h"

#include "base/text.h"
#include "model/lists.h"

namespace bulkhead::node::inline keeper {

// One line for each task: "STEP LOCAL" and the members of TaskUse.
std::string sample_tasks(const StepRun& run, const Compartment& compartment) {
  std::string lines;
  size_t local = 0;
  for (const TaskUse& use : run.tasks.sample(run.processes(compartment))) {
    lines += format("{} {} {} {} {} {} {} {}\n", run.step.id, local++, use.memory_bytes,
                    use.mapped_file_bytes, use.cpu_us, use.read_bytes, use.written_bytes,
                    use.major_faults);
  }
  return lines;
}

std::string sample_tasks(const StepTable& runs, const Compartment& compartment) {
  std::string lines;
  for (const auto& [id, run] : runs) {
    if (!run.is_internal() && run.first != 0) lines += sample_tasks(run, compartment);
  }
  return lines;
}

void take_task_samples(StepTable& runs, std::string_view samples) {
  for (const std::string_view line : split(samples, '\n')) {
    const std::vector<std::string_view> words = split_words(line);
    const auto number = [&](size_t i) { return parse_number<uint64_t>(words[i]).value_or(0); };
    StepRun* run = words.size() == 8 ? find_in(runs, static_cast<StepId>(number(0))) : nullptr;
    if (run == nullptr) continue;
    run->tasks.take(number(1), {number(2), number(3), number(4), number(5), number(6), number(7)});
  }
}

}  // namespace bulkhead::node::inline keeper
