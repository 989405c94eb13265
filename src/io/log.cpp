#include "io/log.h"

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include "base/text.h"

namespace bulkhead {

void start_log(const std::string& name) {
  spdlog::set_default_logger(spdlog::stderr_logger_mt(name));
  spdlog::set_pattern("%Y-%m-%dT%H:%M:%S.%e %n %l: %v");
  spdlog::set_error_handler([](const std::string&) {});  // a full disk must not stop a daemon
}

void log_text(Severity severity, std::string_view text) {
  const auto level = severity == Severity::kInfo      ? spdlog::level::info
                     : severity == Severity::kWarning ? spdlog::level::warn
                                                      : spdlog::level::err;
  spdlog::default_logger_raw()->log(level, spdlog::string_view_t(printable(text)));
}

}  // namespace bulkhead
