#include "slurm_plugin/task_pid.h"

#include <string>
#include <vector>

#include "base/files.h"
#include "base/text.h"
#include "node/contain/processes.h"

namespace bulkhead {
namespace {

// In our PID namespace, then in each below it. Empty if the kernel has no such namespaces.
std::vector<pid_t> numbers_of_process(pid_t pid) {
  constexpr std::string_view kLabel = "NSpid:";
  std::vector<pid_t> numbers;
  const std::string status = read_file(format("/proc/{}/status", pid)).value_or("");
  for (const std::string_view line : split(status, '\n')) {
    if (!line.starts_with(kLabel)) continue;
    for (const std::string_view word : split_words(line.substr(kLabel.size())))
      numbers.push_back(parse_number<pid_t>(word).value_or(0));
  }
  return numbers;
}

}  // namespace

std::optional<pid_t> find_slurm_task(pid_t stepd, pid_t number) {
  const size_t depth = numbers_of_process(stepd).size();
  if (depth <= 1) return number;
  for (const pid_t pid : descendants_of(stepd)) {
    const std::vector<pid_t> numbers = numbers_of_process(pid);
    if (numbers.size() >= depth && numbers[depth - 1] == number) return pid;
  }
  return std::nullopt;
}

}  // namespace bulkhead
