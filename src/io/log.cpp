#include "io/log.h"

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <atomic>

#include "base/service_manager.h"
#include "base/text.h"

namespace bulkhead::inline io {
namespace {

std::atomic<unsigned> level_in_force = 3;

struct SeverityTraits {
  unsigned from_level;
  spdlog::level::level_enum shown_as;
  const char* journal_mark;
};

SeverityTraits traits_of(Severity severity) {
  switch (severity) {
    case Severity::kError:
      return {2, spdlog::level::err, "<3>"};
    case Severity::kWarning:
      return {3, spdlog::level::warn, "<4>"};
    case Severity::kInfo:
      return {3, spdlog::level::info, "<6>"};
    case Severity::kVerbose:
      return {4, spdlog::level::debug, "<7>"};
    case Severity::kDebug:
      break;
  }
  return {6, spdlog::level::debug, "<7>"};
}

}  // namespace

void start_log(const std::string& name) {
  spdlog::set_default_logger(spdlog::stderr_logger_mt(name));
  spdlog::set_level(spdlog::level::debug);
  spdlog::set_pattern(logs_to_journal() ? "%v" : "%Y-%m-%dT%H:%M:%S.%e %n %l: %v");
  spdlog::set_error_handler([](const std::string&) {});  // a full disk must not stop a daemon
}

void set_log_level(unsigned level) { level_in_force = level; }
unsigned log_level() { return level_in_force; }
bool is_logged(Severity severity) { return traits_of(severity).from_level <= level_in_force; }

void log_text(Severity severity, std::string_view text) {
  if (!is_logged(severity)) return;
  const SeverityTraits traits = traits_of(severity);
  std::string line = valid_utf8(printable(text));
  if (logs_to_journal()) line.insert(0, traits.journal_mark);
  spdlog::default_logger_raw()->log(traits.shown_as, spdlog::string_view_t(line));
}

}  // namespace bulkhead::inline io
