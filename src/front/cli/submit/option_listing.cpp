#include "front/cli/submit/option_listing.h"

#include <map>

#include "base/clock.h"
#include "base/rlimits.h"
#include "base/units.h"
#include "front/console/console.h"

namespace bulkhead::front::inline cli {
namespace {

std::string limit_as_shown(uint32_t minutes) {
  if (minutes == 0 || minutes == kNoTimeLimit) return "UNLIMITED";
  return format_long_duration(int64_t{minutes} * 60);
}

// As it was understood, where that may not be plain from what was typed.
std::string value_as_shown(const api::JobOptions& options, const api::GivenOption& given) {
  const JobSpec& spec = options.submit.spec;
  const std::string_view name = given.option->name;
  if (name == "verbose") return std::to_string(options.verbosity);
  if (name == "time") return limit_as_shown(time_limit_of(spec));
  if (name == "time-min") return limit_as_shown(spec.least_minutes);
  if (name == "begin") return format_timestamp(spec.begin_time);
  if (name == "deadline") return format_timestamp(spec.deadline);
  if (name == "nice") return std::to_string(spec.nice);
  return given.option->value.empty() || given.value.empty() ? "set" : given.value;
}

}  // namespace

void list_options(const api::JobOptions& options, const std::vector<api::GivenOption>& given) {
  constexpr std::string_view kRule = "-------------------- --------------------";
  std::map<std::string_view, const api::GivenOption*> in_force;
  for (const api::GivenOption& entry : given) in_force[entry.option->name] = &entry;
  print_message("defined options");
  print_message(kRule);
  for (const auto& [name, entry] : in_force)
    print_message(format("{:<20}: {}", name, value_as_shown(options, *entry)));
  print_message(kRule);
  print_message("end of defined options");
  if (options.verbosity < 2) return;

  for (const auto& [name, entry] : in_force) {
    print_message(format("debug:  --{} is from {}", name,
                         entry->place.empty() ? "the command line" : entry->place));
  }
  const ProcessSettings& process = options.submit.spec.process;
  for (const SoftLimit& limit : process.limits) {
    print_message(
        format("debug:  propagating RLIMIT_{}={}", format_rlimits({limit.resource}), limit.value));
  }
  print_message(format("debug:  propagating UMASK={:04o}", process.umask));
}

}  // namespace bulkhead::front::inline cli
