// The one description of the options of sbatch, salloc and srun.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/submit/job_options.h"

namespace bulkhead::api::inline submit {

// Bits of Option::scope.
inline constexpr uint8_t kForSbatch = 1 << 0;
inline constexpr uint8_t kForSalloc = 1 << 1;
inline constexpr uint8_t kForSrun = 1 << 2;
inline constexpr uint8_t kForAll = kForSbatch | kForSalloc | kForSrun;
inline constexpr uint8_t kNotForSteps = 1 << 3;  // means nothing to srun inside a job

enum class OptionSupport : uint8_t {
  kHonoured,
  kIgnored,  // a notification or a hint: the job is right without it, so a warning will do
  kRefused,
};

struct OptionDraft;
using Applied = tl::expected<void, OptionError>;
using OptionReader = Applied (*)(OptionDraft& draft, std::string_view value);

struct Option {
  const char* name = "";
  char letter = 0;
  uint8_t scope = kForAll;
  std::string_view value;  // as --help shows it: "", "=COUNT" or, if optional, "[=COUNT]"
  // The later of two wins. "*_QOS" stands for SBATCH_QOS, SALLOC_QOS and, for srun, SLURM_QOS.
  std::string_view variables;
  OptionReader read = nullptr;
  std::string_view help;  // or why it is not supported
  OptionSupport support = OptionSupport::kHonoured;
  // The value of an unsupported option that asks for what is done anyway.
  std::string_view harmless;
};

std::span<const Option> step_options();  // srun's own
std::span<const Option> unsupported_options();
// Of every kind.
std::vector<const Option*> options_of(JobCommand command);
std::vector<std::string> variables_of(const Option& option, JobCommand command);

struct CommandTraits {
  JobCommand command;
  std::string_view name;
  std::string_view variable_prefix;
  uint8_t scope;
  JobKind kind;
  std::string_view arguments, purpose, example;  // for --help
};

const CommandTraits& traits_of(JobCommand command);
inline std::string_view name_of(JobCommand command) { return traits_of(command).name; }
std::string help_text(JobCommand command);

}  // namespace bulkhead::api::inline submit
