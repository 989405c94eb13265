#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"

namespace bulkhead::front::inline web {

enum class JobFieldType : uint8_t { kText, kNumber, kFlag, kList, kPairs };

struct JobField {
  std::string_view names;  // the first is the main one
  JobFieldType type = JobFieldType::kText;
  std::string_view option;  // of sbatch; empty: it is read in another way, or is for updates
  std::string_view key;     // of scontrol update; empty: it cannot be changed
  // From the field's words, joined by commas. A flag's are "1" or "0".
  Result<std::string> (*convert)(const std::string&) = nullptr;
  std::string_view help;  // if no option has it

  std::string_view name() const { return names.substr(0, names.find(' ')); }
};

std::span<const JobField> job_field_table();

// Slurm's other fields, with blanks between them. A job is right without these,
inline constexpr std::string_view kIgnoredJobFields =
    "maximum_cpus site_factor cpu_binding cpu_binding_flags memory_binding_type power_flags "
    "wait_for_switch allocation_node_list allocation_node_port minimum_boards_per_node "
    "minimum_sockets_per_board tasks_per_board";
// and would not be without these.
inline constexpr std::string_view kRefusedJobFields =
    "crontab cron hetjob_group immediate job_id selinux_context spank_environment x11 "
    "x11_magic_cookie x11_target_host x11_target_port reserve_ports";

}  // namespace bulkhead::front::inline web
