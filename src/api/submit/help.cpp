#include <utility>

#include "api/submit/option_table.h"
#include "base/format.h"

namespace bulkhead::api::inline submit {
namespace {

struct Introduction {
  std::string_view arguments;
  std::string_view purpose;
  std::string_view example;
};

// In the order of JobCommand.
constexpr Introduction kIntroductions[] = {
    {"[SCRIPT [ARGUMENT...]]",
     "Queues a script, from a file or from standard input. Its #SBATCH lines set options too.",
     "--time=10 --mem=2G --array=1-4 --wrap='./solve $SLURM_ARRAY_TASK_ID'"},
    {"[COMMAND [ARGUMENT...]]",
     "Obtains an allocation, runs a command or a shell here, and gives the allocation back.",
     "--ntasks=4 --time=30 srun hostname"},
    {"COMMAND [ARGUMENT...]",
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

std::string help_text(JobCommand command) {
  const Introduction& introduction = kIntroductions[static_cast<size_t>(command)];
  const std::vector<const Option*> options = options_of(command);
  std::string text =
      format("Usage: {} [OPTION...] {}\n{}\n\nExample:\n  {} {}\n\nOptions:\n", name_of(command),
             introduction.arguments, introduction.purpose, name_of(command), introduction.example);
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
