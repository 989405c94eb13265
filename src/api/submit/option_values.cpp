#include "api/submit/option_values.h"

#include <csignal>

#include "base/clock.h"
#include "base/signals.h"
#include "base/text.h"
#include "base/time_spec.h"
#include "base/units.h"
#include "model/dependency.h"
#include "model/mail_events.h"

namespace bulkhead::api::inline submit {

Applied parse_signal_name(const OptionDraft& draft, std::string_view name, int32_t& signal) {
  return store(draft, signal, parse_signal(name), format("no signal is called \"{}\"", name));
}

Applied parse_moment(const OptionDraft& draft, std::string_view value, UnixTime& moment) {
  return store(draft, moment, parse_time_spec(value, unix_now(), false),
               "expected a time such as 16:00, now+1hour or 2030-01-20T12:00");
}

Applied parse_limit_minutes(const OptionDraft& draft, std::string_view value, uint32_t& minutes) {
  const auto read = parse_minutes(value);
  if (!read) return invalid(draft, "expected minutes, HH:MM:SS or DAYS-HH[:MM[:SS]]");
  minutes = *read == kInfiniteMinutes ? 0 : *read;
  return {};
}

Applied invalid(const OptionDraft& draft, std::string_view why, int status) {
  const GivenOption& given = *draft.current;
  return tl::unexpected(OptionError{
      format("Invalid --{} specification \"{}\": {}", given.option->name, given.value, why),
      status});
}

Applied parse_count(const OptionDraft& draft, std::string_view value, uint32_t& count) {
  const auto number = parse_number<int32_t>(value);
  if (!number || *number < 1) {
    return request_error("Invalid numeric value \"{}\" for --{}.", value,
                         draft.current->option->name);
  }
  count = *number;
  return {};
}

Applied parse_memory(const OptionDraft& draft, std::string_view value,
                     std::optional<uint64_t>& megabytes) {
  return store(draft, megabytes, parse_megabytes(value),
               "expected a whole number and a unit, such as 1500M or 4G");
}

Applied parse_gpus(const OptionDraft& draft, std::string_view value, std::vector<Counted>& gpus) {
  gpus.clear();
  for (const std::string_view entry : split(value, ',')) {
    const size_t colon = entry.rfind(':');
    const auto count = parse_number<uint16_t>(entry.substr(colon + 1));
    if (!count) return invalid(draft, "expected COUNT or TYPE:COUNT", 1);
    const std::string type(colon == entry.npos ? "" : entry.substr(0, colon));
    if (*count > 0) gpus.push_back({"gpu", type, *count});
  }
  return {};
}

Applied read_gres(OptionDraft& draft, std::string_view value) {
  auto gres = parse_gres_list(equals_ignoring_case(value, "none") ? "" : value);
  if (!gres) {
    return request_error(
        "Invalid generic resource (gres) specification \"{}\": expected NAME[:TYPE][:COUNT]",
        value);
  }
  const auto is_no_gpu = [](const Counted& item) { return item.name == "gpu" && item.count == 0; };
  draft.gpus.wants_none = gres->empty() || std::ranges::any_of(*gres, is_no_gpu);
  std::erase_if(*gres, [](const Counted& item) { return item.count == 0; });
  draft.resources().gres = std::move(*gres);
  return {};
}

Applied read_dependency(OptionDraft& draft, std::string_view value) {
  draft.options.submit.dependency = value;
  // The controller refuses what cannot be read.
  for (const Dependency& item : Dependencies::parse(value).value_or(Dependencies()).items) {
    if (item.delay_minutes != 0 && item.kind != DependencyKind::kAfter)
      draft.warn(format("+{} has no effect: only after: takes a delay", item.delay_minutes));
  }
  return {};
}

Applied read_immediate(OptionDraft& draft, std::string_view value) {
  return store(draft, draft.options.immediate_seconds,
               value.empty() ? 0 : parse_number<uint32_t>(value), "expected a number of seconds",
               1);
}

Applied read_kill_command(OptionDraft& draft, std::string_view value) {
  return parse_signal_name(draft, value.empty() ? "TERM" : value,
                           draft.options.kill_command_signal);
}

Applied read_kill_on_invalid_dependency(OptionDraft& draft, std::string_view value) {
  const bool yes = equals_ignoring_case(value, "yes");
  if (!yes && !equals_ignoring_case(value, "no")) return invalid(draft, "expected yes or no");
  draft.spec().kill_on_invalid_dependency = yes;
  return {};
}

Applied read_licenses(OptionDraft& draft, std::string_view value) {
  std::vector<Counted>& licenses = draft.resources().licenses;
  licenses.clear();
  const bool is_choice = value.find('|') != value.npos;
  if (is_choice && value.find(',') != value.npos)
    return invalid(draft, "expected a list with either commas or |", 1);
  for (const std::string_view entry : split(value, is_choice ? '|' : ',')) {
    const size_t mark = entry.find_first_of(":*");
    const auto count = mark == entry.npos ? 1 : parse_number<uint32_t>(entry.substr(mark + 1));
    if (mark == 0 || entry.empty() || !count) return invalid(draft, "expected NAME[:COUNT]", 1);
    licenses.push_back({.name = std::string(entry.substr(0, mark)), .count = *count});
  }
  draft.resources().license_choices = is_choice ? licenses : std::vector<Counted>();
  if (is_choice) licenses.resize(1);
  return {};
}

Applied read_mail_events(OptionDraft& draft, std::string_view value) {
  return store(draft, draft.spec().mail.events, parse_mail_events(value),
               "expected NONE, ALL or a list such as BEGIN,END,FAIL,TIME_LIMIT");
}

Applied read_memory_retry(OptionDraft& draft, std::string_view value) {
  constexpr uint32_t kDefaultTries = 3;
  constexpr uint32_t kMostTries = 100;
  const size_t colon = value.find(':');
  std::string_view growth = value.substr(0, colon);
  const auto tries =
      colon == value.npos ? kDefaultTries : parse_number<uint32_t>(value.substr(colon + 1));
  const bool marked = growth.ends_with('x') || growth.ends_with('X');
  const double factor =
      marked ? parse_number<double>(growth.substr(0, growth.size() - 1)).value_or(0) : 0;
  if (!(factor >= 1.01 && factor <= 100) || !tries || *tries < 1 || *tries > kMostTries)
    return invalid(draft, "expected a factor above 1 and a count up to 100, such as 2x or 1.5x:4");
  draft.spec().memory_retry = {(static_cast<uint32_t>(factor * 200) + 1) / 2, *tries};
  return {};
}

Applied read_nice(OptionDraft& draft, std::string_view value) {
  constexpr int32_t kLargest = 2'147'483'645;  // Slurm's
  if (value.starts_with('+')) value.remove_prefix(1);
  const auto nice = value.empty() ? 100 : parse_number<int32_t>(value);
  if (!nice || *nice > kLargest || *nice < -kLargest)
    return invalid(draft, "expected a whole number");
  draft.spec().nice = *nice;
  return {};
}

Applied read_nodes(OptionDraft& draft, std::string_view value) {
  const size_t dash = value.find('-');
  const auto least = dash == 0 ? 1 : parse_scaled(value.substr(0, dash), INT32_MAX);
  const auto most = dash == value.npos ? least : parse_scaled(value.substr(dash + 1), INT32_MAX);
  if (!least || !most || *least < 1) return invalid(draft, "expected COUNT or MIN-MAX, from 1");
  if (*most < *least)
    return option_error("Maximum node count {} is less than minimum node count {}", *most, *least);
  draft.resources().min_nodes = *least;
  draft.resources().max_nodes = *most;
  return {};
}

Applied read_open_mode(OptionDraft& draft, std::string_view value) {
  const std::string mode = to_lower(value);
  const bool append = std::string_view("append").starts_with(mode);
  if (mode.empty() || (!append && !std::string_view("truncate").starts_with(mode)))
    return invalid(draft, "expected append or truncate");
  draft.spec().streams.append = append;
  return {};
}

Applied read_priority(OptionDraft& draft, std::string_view value) {
  constexpr uint32_t kTop = UINT32_MAX - 2;  // Slurm's
  const auto priority = equals_ignoring_case(value, "TOP") ? kTop : parse_number<uint32_t>(value);
  if (!priority || *priority > kTop) return invalid(draft, "expected a whole number or TOP");
  draft.spec().fixed_priority = *priority;
  draft.options.submit.hold |= *priority == 0;
  return {};
}

Applied read_time_limit(OptionDraft& draft, std::string_view value) {
  uint32_t minutes = 0;
  BH_TRY(parse_limit_minutes(draft, value, minutes));
  draft.spec().time_limit_minutes = minutes == 0 ? kNoTimeLimit : minutes;
  return {};
}

Applied read_wait_all_nodes(OptionDraft& draft, std::string_view value) {
  return value == "0" || value == "1" ? Applied() : invalid(draft, "expected 0 or 1");
}

Applied read_warning_signal(OptionDraft& draft, std::string_view value) {
  WarningSignal warning;
  if (const size_t colon = value.find(':'); colon != value.npos) {
    // R offers to give way to a reservation. No job is ever started that would have to.
    const std::string flags = to_upper(value.substr(0, colon));
    if (flags.find_first_not_of("BR") != flags.npos)
      return invalid(draft, "expected [B:]SIGNAL[@SECONDS]");
    warning.batch_only = flags.find('B') != flags.npos;
    value.remove_prefix(colon + 1);
  }
  if (warning.batch_only && draft.command != JobCommand::kSbatch)
    return invalid(draft, "B: is for batch jobs");
  const size_t at = value.find('@');
  BH_TRY(parse_signal_name(draft, value.substr(0, at), warning.signal));
  if (at != value.npos) {
    const auto seconds = parse_number<uint16_t>(value.substr(at + 1));
    if (!seconds) return invalid(draft, "expected up to 65535 seconds after the @");
    warning.seconds_before = *seconds;
  }
  draft.spec().warning = warning;
  return {};
}

}  // namespace bulkhead::api::inline submit
