#include "io/log.h"

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include "base/service_manager.h"
#include "base/text.h"

namespace bulkhead::inline io {

void start_log(const std::string& name) {
  spdlog::set_default_logger(spdlog::stderr_logger_mt(name));
  spdlog::set_pattern(logs_to_journal() ? "%v" : "%Y-%m-%dT%H:%M:%S.%e %n %l: %v");
  spdlog::set_error_handler([](const std::string&) {});  // a full disk must not stop a daemon
}

void log_text(Severity severity, std::string_view text) {
  const auto level = severity == Severity::kInfo      ? spdlog::level::info
                     : severity == Severity::kWarning ? spdlog::level::warn
                                                      : spdlog::level::err;
  std::string line = valid_utf8(printable(text));
  if (logs_to_journal()) {
    line.insert(0, severity == Severity::kInfo      ? "<6>"
                   : severity == Severity::kWarning ? "<4>"
                                                    : "<3>");
  }
  spdlog::default_logger_raw()->log(level, spdlog::string_view_t(line));
}

}  // namespace bulkhead::inline io
