// A command's output and its messages.
#pragma once

#include <string_view>

#include "base/format.h"
#include "model/replies.h"

namespace bulkhead::front::inline console {

void set_command_name(std::string_view name);
std::string_view command_name();

// Standard output, buffered. main() flushes it, and turns a failed write into a failed command.
void print(std::string_view text);
bool flush_output();

// For the messages that Slurm prints without the command's name, and that tools match whole.
void print_bare_error(std::string_view text);
// "COMMAND: text" on standard error, with control characters made harmless.
void print_message(std::string_view text);
// "COMMAND: error: text"
template <class... Args>
void print_error(fmt::format_string<Args...> pattern, Args&&... arguments) {
  print_message("error: " + format_erased(pattern, fmt::make_format_args(arguments...)));
}
// Each line of the detail, then "COMMAND: error: context: message". Tools read the last.
void print_refusal(std::string_view context, const Refusal& refusal);

// Advice that Slurm would not print may go to a terminal only: tools break on an extra line.
bool errors_go_to_terminal();
// What --version prints.
std::string slurm_version_line();

}  // namespace bulkhead::front::inline console
