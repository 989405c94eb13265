// The readers that the option table names. An optional value that was left out is empty.
#pragma once

#include <tuple>

#include "api/submit/option_draft.h"
#include "base/result.h"

namespace bulkhead::api::inline submit {

Applied invalid(const OptionDraft& draft, std::string_view why, int status = 255);

// Stores what was read, or if that failed, says what was expected.
template <class Target, class Value>
Applied store(const OptionDraft& draft, Target& target, const std::optional<Value>& read,
              std::string_view why, int status = 255) {
  if (!read) return invalid(draft, why, status);
  target = *read;
  return {};
}

Applied parse_count(const OptionDraft& draft, std::string_view value, uint32_t& count);
Applied parse_memory(const OptionDraft& draft, std::string_view value,
                     std::optional<uint64_t>& megabytes);

Applied parse_gpus(const OptionDraft& draft, std::string_view value, std::vector<Counted>& gpus);
Applied parse_signal_name(const OptionDraft& draft, std::string_view name, int32_t& signal);
Applied parse_moment(const OptionDraft& draft, std::string_view value, UnixTime& moment);
// 0 for no limit.
Applied parse_limit_minutes(const OptionDraft& draft, std::string_view value, uint32_t& minutes);

Applied read_dependency(OptionDraft& draft, std::string_view value);
Applied read_gres(OptionDraft& draft, std::string_view value);
Applied read_immediate(OptionDraft& draft, std::string_view value);
Applied read_kill_command(OptionDraft& draft, std::string_view value);
Applied read_kill_on_invalid_dependency(OptionDraft& draft, std::string_view value);
Applied read_licenses(OptionDraft& draft, std::string_view value);
Applied read_mail_events(OptionDraft& draft, std::string_view value);
Applied read_memory_retry(OptionDraft& draft, std::string_view value);
Applied read_nice(OptionDraft& draft, std::string_view value);
Applied read_nodes(OptionDraft& draft, std::string_view value);
Applied read_open_mode(OptionDraft& draft, std::string_view value);
Applied read_priority(OptionDraft& draft, std::string_view value);
Applied read_time_limit(OptionDraft& draft, std::string_view value);
Applied read_wait_all_nodes(OptionDraft& draft, std::string_view value);
Applied read_warning_signal(OptionDraft& draft, std::string_view value);

Applied parse_hosts(const OptionDraft& draft, std::string_view value,
                    std::vector<std::string>& hosts);
std::vector<std::string> distinct_hosts(std::vector<std::string> hosts);
// In order, with repeats. "#" starts a comment, and "n1*3" stands for three.
Result<std::vector<std::string>> read_host_file(const std::string& path);
Applied read_distribution(OptionDraft& draft, std::string_view value);
Applied read_exclusive(OptionDraft& draft, std::string_view value);
Applied read_hint(OptionDraft& draft, std::string_view value);
Applied read_node_file(OptionDraft& draft, std::string_view value);
Applied read_node_list(OptionDraft& draft, std::string_view value);
Applied read_node_shape(OptionDraft& draft, std::string_view value);
Applied read_oversubscribe(OptionDraft& draft, std::string_view value);
Applied read_tmp_disk(OptionDraft& draft, std::string_view value);
Applied read_tres_per_task(OptionDraft& draft, std::string_view value);

Applied read_batch_features(OptionDraft& draft, std::string_view value);
Applied read_cpu_frequency(OptionDraft& draft, std::string_view value);
Applied read_extra(OptionDraft& draft, std::string_view value);
Applied read_gather_frequency(OptionDraft& draft, std::string_view value);
Applied read_gpu_frequency(OptionDraft& draft, std::string_view value);
Applied read_network(OptionDraft& draft, std::string_view value);
Applied read_profile(OptionDraft& draft, std::string_view value);
Applied read_switches(OptionDraft& draft, std::string_view value);

Applied read_export(OptionDraft& draft, std::string_view value);
Applied read_export_file(OptionDraft& draft, std::string_view value);
Applied read_get_user_env(OptionDraft& draft, std::string_view value);
Applied read_propagate(OptionDraft& draft, std::string_view value);

// For the options that only set a member: that member, in whichever part of the draft has it.
template <class T, class Part>
T& member_of(OptionDraft& draft, T Part::*member) {
  JobOptions& options = draft.options;
  const auto parts = std::tie(options, options.step, options.step.layout, options.submit,
                              draft.spec(), draft.spec().mail, draft.resources(), draft.gpus);
  return std::get<Part&>(parts).*member;
}

template <auto Member>
Applied text(OptionDraft& draft, std::string_view value) {
  member_of(draft, Member) = std::string(value);
  return {};
}

template <auto Member, bool Value = true>
Applied flag(OptionDraft& draft, std::string_view) {
  member_of(draft, Member) = Value;
  return {};
}

template <auto Member, auto Parse = parse_count>
Applied parsed(OptionDraft& draft, std::string_view value) {
  return Parse(draft, value, member_of(draft, Member));
}

}  // namespace bulkhead::api::inline submit
