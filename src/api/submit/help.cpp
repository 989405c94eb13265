#include <algorithm>
#include <utility>

#include "api/submit/option_table.h"
#include "base/format.h"

namespace bulkhead::api::inline submit {
namespace {

constexpr CommandTraits kCommands[] = {
    {JobCommand::kSbatch, "sbatch", "SBATCH_", kForSbatch, JobKind::kBatch,
     "[SCRIPT [ARGUMENT...]]",
     "Queues a script, from a file or from standard input. Its #SBATCH lines set options too.",
     "--time=10 --mem=2G --array=1-4 --wrap='./solve $SLURM_ARRAY_TASK_ID'"},
    {JobCommand::kSalloc, "salloc", "SALLOC_", kForSalloc, JobKind::kAllocation,
     "[COMMAND [ARGUMENT...]]",
     "Obtains an allocation, runs a command or a shell here, and gives the allocation back.",
     "--ntasks=4 --time=30 srun hostname"},
    {JobCommand::kSrun, "srun", "SLURM_", kForSrun, JobKind::kSingleStep, "COMMAND [ARGUMENT...]",
     "Runs tasks in the foreground, as a step of the current job or as a job of their own.",
     "--ntasks=4 --label hostname"},
};

std::string list_names(const std::vector<const Option*>& options, OptionSupport support) {
  constexpr size_t kWidth = 90;
  std::string text;
  std::string line = " ";
  for (const Option* option : options) {
    if (option->support != support) continue;
    const std::string word = format(" --{}", option->name);
    if (line.size() + word.size() > kWidth) text += std::exchange(line, " ") + "\n";
    line += word;
  }
  return text + line + "\n";
}

}  // namespace

const CommandTraits& traits_of(JobCommand command) {
  return *std::ranges::find(kCommands, command, &CommandTraits::command);
}

std::string help_text(JobCommand command) {
  const CommandTraits& traits = traits_of(command);
  const std::vector<const Option*> options = options_of(command);
  std::string text =
      format("Usage: {} [OPTION...] {}\n{}\n\nExample:\n  {} {}\n\nOptions:\n", traits.name,
             traits.arguments, traits.purpose, traits.name, traits.example);
  for (const Option* option : options) {
    if (option->support != OptionSupport::kHonoured) continue;
    const std::string letter = option->letter != 0 ? format("-{},", option->letter) : "";
    text += format("  {:3} {:30} {}\n", letter, format("--{}{}", option->name, option->value),
                   option->help);
  }
  text += "\nIgnored, with a warning:\n" + list_names(options, OptionSupport::kIgnored);
  return text + "\nNot supported:\n" + list_names(options, OptionSupport::kRefused);
}

}  // namespace bulkhead::api::inline submit
