#include "front/console/console.h"

#include <unistd.h>

#include <cstdio>

#include "base/conduit.h"
#include "base/fd.h"
#include "base/progress.h"
#include "base/text.h"
#include "base/version.h"

namespace bulkhead::front::inline console {
namespace {

constexpr size_t kLongOutput = size_t{64} << 10;

std::string_view current_command = "bulkhead";
size_t printed_bytes = 0;

// To wake a pipe's reader for each 4 kB costs more than to make the text.
void prepare_for_long_output() {
  if (isatty(STDOUT_FILENO) != 0) return;
  static char buffer[kLongOutput];
  fflush(stdout);
  setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
  Conduit::widen(STDOUT_FILENO);
}

}  // namespace

void set_command_name(std::string_view name) { current_command = name; }
std::string_view command_name() { return current_command; }

void print(std::string_view text) {
  clear_progress();
  const bool was_short = printed_bytes < kLongOutput;
  printed_bytes += text.size();
  if (was_short && printed_bytes >= kLongOutput) prepare_for_long_output();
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
