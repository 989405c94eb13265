#include "api/submit/context.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/clock.h"
#include "base/files.h"
#include "base/rlimits.h"
#include "base/text.h"
#include "base/users.h"
#include "model/gpu_request.h"
#include "model/job_environment.h"
#include "model/lists.h"

namespace bulkhead::api::inline submit {
namespace {

constexpr size_t kLongestSubmitLine = 4096;

constexpr std::array<std::string_view, 5> kWishesForSteps{
    "SLURM_MEM_BIND", "SLURM_CPU_BIND", "SLURM_DISTRIBUTION", "SLURM_HINT", "SLURM_OPEN_MODE"};

bool is_control(unsigned char byte) { return byte < ' ' || byte == 0x7f; }

// Control characters are spelled out, so that the word can be copied from a screen.
std::string as_shell_word(std::string_view word) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%+,-./:=@_";
  if (!word.empty() && word.find_first_not_of(kPlain) == word.npos) return std::string(word);
  const bool escapes = std::ranges::any_of(word, is_control);
  std::string text = escapes ? "$'" : "'";
  for (const char byte : word) {
    if (byte == '\'') {
      text += escapes ? R"(\')" : R"('\'')";
    } else if (byte == '\\' && escapes) {
      text += R"(\\)";
    } else if (is_control(byte)) {
      text += byte == '\n' ? R"(\n)" : format(R"(\x{:02x})", static_cast<int>(byte));
    } else {
      text += byte;
    }
  }
  return text + '\'';
}

void note_submit_line(JobSpec& spec, std::vector<std::string> words) {
  spec.submit_line = join(words, " ").substr(0, kLongestSubmitLine);
  for (std::string& word : words)
    word = as_shell_word(std::string_view(word).substr(0, kLongestSubmitLine));
  std::string quoted = join(words, " ");
  if (quoted.size() > kLongestSubmitLine) quoted.replace(kLongestSubmitLine, quoted.npos, "...");
  if (quoted != spec.submit_line) spec.quoted_submit_line = std::move(quoted);
}

ProcessSettings own_settings(const std::vector<uint32_t>& resources) {
  ProcessSettings settings{.umask = umask(0)};
  umask(settings.umask);
  for (const uint32_t resource : resources) {
    rlimit limit{};
    if (getrlimit(static_cast<int>(resource), &limit) == 0)
      settings.limits.push_back({resource, limit.rlim_cur});
  }
  return settings;
}

// Splits at commas, except inside quotes, which are removed.
std::vector<std::string> split_exports(std::string_view list) {
  std::vector<std::string> entries(1);
  char quote = 0;
  for (size_t i = 0; i < list.size(); ++i) {
    const char c = list[i];
    std::string& entry = entries.back();
    const bool starts_value = entry.empty() || entry.find('=') == entry.size() - 1;
    if (quote != 0 && c == quote) {
      quote = 0;
    } else if (quote == 0 && (c == '"' || c == '\'') && starts_value &&
               list.find(c, i + 1) != list.npos) {
      quote = c;
    } else if (quote == 0 && c == ',') {
      entries.emplace_back();
    } else {
      entry += c;
    }
  }
  return entries;
}

bool lists(const std::vector<std::string>& entries, std::string_view word) {
  return std::ranges::any_of(
      entries, [&](const std::string& entry) { return equals_ignoring_case(entry, word); });
}

// Slurm's and Bulkhead's own stay too.
void keep_only(Environment& environment, const std::vector<std::string>& names) {
  std::erase_if(environment, [&](const std::string& entry) {
    const std::string_view name = variable_name(entry);
    return !name.starts_with("SLURM_") && !name.starts_with("BULKHEAD_") && !holds(names, name);
  });
}

Environment without_allocation(Environment environment) {
  const bool holds_gpus = find_variable(environment, "SLURM_JOB_GPUS").has_value();
  const bool is_in_job = find_variable(environment, "SLURM_JOB_ID") ||
                         find_variable(environment, "SLURM_STEP_ID") ||
                         find_variable(environment, "SLURM_TASK_PID");
  std::erase_if(environment, [&](const std::string& entry) {
    const std::string_view name = variable_name(entry);
    // Outside a job, these are the user's wishes for the script's srun.
    if (!is_in_job && holds(kWishesForSteps, name)) return false;
    if (name == "SLURM_STEP_GRES") return false;  // which only users set
    return describes_an_allocation(name) || (holds_gpus && is_gpu_variable(name));
  });
  return environment;
}

}  // namespace

std::string make_request_key() {
  return format("{:08x}{}", static_cast<uint32_t>(unix_now()), random_text(16));
}

Result<> fill_submit_context(JobOptions& options, std::vector<std::string> words) {
  JobSpec& spec = options.submit.spec;
  options.submit.key = make_request_key();
  BH_LET(spec.submit_dir, current_directory());
  spec.work_dir = spec.work_dir.empty() || spec.work_dir == "."
                      ? spec.submit_dir
                      : resolve_path(spec.submit_dir, spec.work_dir);
  if (!spec.command.empty()) spec.command = resolve_path(spec.submit_dir, spec.command);
  spec.submit_host = short_host_name();
  for (JobOptions& companion : options.companions) BH_TRY(fill_submit_context(companion, words));
  note_submit_line(spec, std::move(words));
  spec.process = own_settings(options.propagated_limits.value_or(all_rlimits()));
  return {};
}

bool asks_for_login(std::string_view exports) {
  const std::vector<std::string> entries = split_exports(exports);
  return !lists(entries, "ALL") && !lists(entries, "NIL");
}

Environment exported_environment(const JobOptions& options, bool for_new_job, Environment own) {
  if (for_new_job) own = without_allocation(std::move(own));
  forget_mpi_segments(own);
  const std::vector<std::string> entries = split_exports(options.exports);
  if (options.export_file) {
    keep_only(own, {});
    overlay_variables(
        own, for_new_job ? without_allocation(*options.export_file) : *options.export_file);
  }
  if (!lists(entries, "ALL")) keep_only(own, entries);
  overlay_variables(own, options.variables);
  // As in Slurm, where srun and sbatch differ in this.
  const bool own_wins = options.submit.spec.kind == JobKind::kSingleStep && lists(entries, "ALL");
  for (const std::string_view entry : entries) {
    const size_t sign = entry.find('=');
    if (sign == entry.npos || sign == 0) continue;
    const std::string_view name = entry.substr(0, sign);
    if (!own_wins || !find_variable(own, name)) set_variable(own, name, entry.substr(sign + 1));
  }
  return own;
}

}  // namespace bulkhead::api::inline submit
