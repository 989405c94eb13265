#include "front/console/console.h"

#include <unistd.h>

#include <cstdio>

#include "base/fd.h"
#include "base/progress.h"
#include "base/text.h"
#include "base/version.h"

namespace bulkhead::front::inline console {
namespace {

std::string_view current_command = "bulkhead";

}  // namespace

void set_command_name(std::string_view name) { current_command = name; }
std::string_view command_name() { return current_command; }

void print(std::string_view text) {
  clear_progress();
  fwrite(text.data(), 1, text.size(), stdout);
}
bool flush_output() { return fflush(stdout) == 0 && ferror(stdout) == 0; }

void print_bare_error(std::string_view text) {
  clear_progress();
  flush_output();
  (void)write_all(STDERR_FILENO, printable(text) + '\n');
}

void print_message(std::string_view text) {
  print_bare_error(format("{}: {}", current_command, text));
}

void print_refusal(std::string_view context, const Refusal& refusal) {
  for (const std::string_view line : split(refusal.detail, '\n')) print_error("{}", line);
  print_error("{}{}{}", context, context.empty() ? "" : ": ", refusal.message.text);
}

bool errors_go_to_terminal() { return isatty(STDERR_FILENO) != 0; }

std::string slurm_version_line() { return format("slurm {}\n", kSlurmVersion); }

}  // namespace bulkhead::front::inline console
