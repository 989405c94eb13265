// The readers that the option table names. An optional value that was left out is empty.
#pragma once

#include "cli/submit/option_draft.h"

namespace bulkhead {

Applied parse_count(const OptionDraft& draft, std::string_view value, uint32_t& count);
Applied parse_memory(const OptionDraft& draft, std::string_view value,
                     std::optional<uint64_t>& megabytes);
Applied parse_hosts(const OptionDraft& draft, std::string_view value,
                    std::vector<std::string>& hosts);
Applied parse_gpus(const OptionDraft& draft, std::string_view value, std::vector<Counted>& gpus);

Applied read_begin(OptionDraft& draft, std::string_view value);
Applied read_exclusive(OptionDraft& draft, std::string_view value);
Applied read_export(OptionDraft& draft, std::string_view value);
Applied read_gres(OptionDraft& draft, std::string_view value);
Applied read_guard_signal(OptionDraft& draft, std::string_view value);
Applied read_immediate(OptionDraft& draft, std::string_view value);
Applied read_job_id(OptionDraft& draft, std::string_view value);
Applied read_kill_command(OptionDraft& draft, std::string_view value);
Applied read_kill_on_bad_exit(OptionDraft& draft, std::string_view value);
Applied read_kill_on_invalid_dependency(OptionDraft& draft, std::string_view value);
Applied read_licenses(OptionDraft& draft, std::string_view value);
Applied read_memory_retry(OptionDraft& draft, std::string_view value);
Applied read_nice(OptionDraft& draft, std::string_view value);
Applied read_nodes(OptionDraft& draft, std::string_view value);
Applied read_open_mode(OptionDraft& draft, std::string_view value);
Applied read_propagate(OptionDraft& draft, std::string_view value);
Applied read_time_limit(OptionDraft& draft, std::string_view value);
Applied read_warning_signal(OptionDraft& draft, std::string_view value);

}  // namespace bulkhead
