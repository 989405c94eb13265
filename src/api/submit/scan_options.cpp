// Finds options in words and in the environment, without looking at their values.
#include <getopt.h>
#include <unistd.h>

#include <algorithm>

#include "api/submit/getopt_table.h"
#include "api/submit/option_draft.h"
#include "base/environment.h"
#include "base/format.h"
#include "base/spelling.h"
#include "base/text.h"
#include "model/job_environment.h"

namespace bulkhead::api::inline submit {
namespace {

struct KnownOptions {
  std::vector<const Option*> options;
  GetoptTable table{"+:"};  // stop at the command; tell a missing value from a bad option

  explicit KnownOptions(JobCommand command) : options(options_of(command)) {
    for (const Option* entry : options) {
      table.add_option(entry->letter, entry->value);
      table.add_name(entry->name);
    }
  }

  const Option* find(int code) const { return options[table.number_of(code)]; }
};

std::optional<std::string> typographic_dash(std::string_view word) {
  constexpr std::pair<std::string_view, std::string_view> kDashes[] = {
      {"\u2010", "a hyphen (U+2010)"},      {"\u2011", "a no-break hyphen (U+2011)"},
      {"\u2012", "a figure dash (U+2012)"}, {"\u2013", "an en dash (U+2013)"},
      {"\u2014", "an em dash (U+2014)"},    {"\u2212", "a minus sign (U+2212)"},
  };
  // After "=" or a one-letter option comes the value, which may hold any character.
  const std::string_view name = word.substr(0, word.find('='));
  for (const auto& [dash, description] : kDashes) {
    const size_t at = name.find(dash);
    if (at == name.npos || !(at == 0 || name.starts_with("--") || name.substr(0, at) == "-"))
      continue;
    return format("\"{}\" has {} where an option has \"-\" or \"--\"", word, description);
  }
  return std::nullopt;
}

std::string explain_unknown_name(const KnownOptions& known, std::string_view word) {
  const std::string_view typed = word.substr(2, word.find('=') - 2);
  std::vector<std::string_view> names;
  std::string candidates;
  for (const Option* option : known.options) {
    names.emplace_back(option->name);
    if (names.back().starts_with(typed)) candidates += format(" '--{}'", option->name);
  }
  if (!candidates.empty())
    return format("option '--{}' is ambiguous; possibilities:{}", typed, candidates);
  const auto meant = closest_word(typed, names);
  return format("unrecognized option '{}'{}", word,
                meant ? format("; did you mean '--{}'?", *meant) : "");
}

// In getopt's words, which its users know.
std::string explain_failure(const KnownOptions& known, int code, std::string_view word) {
  if (const auto dash = typographic_dash(word)) return *dash;
  if (optopt == 0) return explain_unknown_name(known, word);
  if (GetoptTable::is_by_name(optopt)) {
    return format("option '--{}' {}", known.find(optopt)->name,
                  code == ':' ? "requires an argument" : "doesn't allow an argument");
  }
  return format("{} -- '{}'", code == ':' ? "option requires an argument" : "invalid option",
                static_cast<char>(optopt));
}

bool turns_flag_on(std::string_view value) {
  return value.empty() || equals_ignoring_case(value, "yes") ||
         parse_number<int>(value).value_or(0) != 0;
}

}  // namespace

Applied scan_words(JobCommand command, const std::vector<std::string>& words,
                   ScannedWords& scanned) {
  const KnownOptions known(command);
  std::string program(name_of(command));
  std::vector<char*> argv = c_strings(words);
  argv.insert(argv.begin(), program.data());
  const int argc = static_cast<int>(words.size()) + 1;
  opterr = 0;
  optind = 0;  // makes getopt start afresh
  for (;;) {
    const char* word = argv[std::max(optind, 1)];
    const int code = known.table.next(argc, argv.data());
    if (code == -1) break;
    if (code == '?' || code == ':') {
      return tl::unexpected(
          OptionError{.message = explain_failure(known, code, word), .in_syntax = true});
    }
    scanned.options.push_back({known.find(code), optarg != nullptr ? optarg : ""});
  }
  scanned.rest.assign(words.begin() + (optind - 1), words.end());
  if (scanned.rest.empty()) return {};
  if (const auto dash = typographic_dash(scanned.rest.front())) return option_error("{}", *dash);
  return {};
}

std::vector<GivenOption> scan_environment(JobCommand command,
                                          const std::vector<GivenOption>& typed) {
  const auto enclosing_job =
      get_variable("SLURM_JOB_ID").value_or(get_variable("SLURM_JOBID").value_or(""));
  const GivenOption* named = find_given(typed, "jobid");
  const std::string& job = named != nullptr ? named->value : enclosing_job;
  const bool is_step = command == JobCommand::kSrun && !job.empty();

  // Each getenv() would walk the whole environment, which has hundreds of entries at some sites.
  std::vector<std::string_view> present;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (**entry == 'S') present.push_back(variable_name(*entry));  // as all of Slurm's begin
  }

  std::vector<GivenOption> found;
  for (const Option* option : options_of(command)) {
    if (is_step && (option->scope & kNotForSteps) != 0) continue;
    for (const std::string& name : variables_of(*option, command)) {
      if (std::ranges::find(present, name) == present.end()) continue;
      auto value = get_variable(name.c_str());
      // A step is named after its command.
      if (!value || (is_step && name == "SLURM_JOB_NAME")) continue;
      if (job != enclosing_job && describes_an_allocation(name)) continue;
      if (option->value.empty() ? !turns_flag_on(*value)
                                : value->empty() && option->value[0] != '[')
        continue;
      found.push_back({option, std::move(*value), OptionSource::kEnvironment, name});
    }
  }
  return found;
}

}  // namespace bulkhead::api::inline submit
