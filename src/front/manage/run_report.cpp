#include "front/manage/run_report.h"

#include <sys/wait.h>

#include <nlohmann/json.hpp>

#include "base/signals.h"

namespace bulkhead::front::inline manage {

std::string report_as_json(const RunResult& result) {
  using Json = nlohmann::json;
  const AttemptEnded& record = result.record;
  const Usage& usage = record.usage;
  const auto figure = [](std::optional<uint64_t> value) { return value ? Json(*value) : Json(); };
  Json leftovers = Json::array();
  for (const Leftover& found : record.leftovers) {
    leftovers.push_back({{"kind", word_for(found.kind)},
                         {"count", found.count},
                         {"bytes", found.bytes},
                         {"examples", found.examples}});
  }
  const Json report{
      {"state", state_name(record.outcome.state)},
      {"cause", word_for(record.outcome.cause)},
      {"explanation", record.outcome.explanation},
      {"exit_code", shell_status_of(result.wait_status)},
      {"signal", WIFSIGNALED(result.wait_status) ? WTERMSIG(result.wait_status) : 0},
      {"attempts", result.attempts},
      {"elapsed_seconds", result.seconds},
      {"memory_limit_bytes", figure(record.memory_limit_bytes)},
      {"max_rss_bytes", figure(usage.max_rss_bytes)},
      {"max_rss_is_exact", usage.max_rss_is_exact},
      {"cache_bytes", figure(usage.cache_bytes)},
      {"user_cpu_us", figure(usage.user_cpu_us)},
      {"system_cpu_us", figure(usage.system_cpu_us)},
      {"read_bytes", figure(usage.read_bytes)},
      {"written_bytes", figure(usage.written_bytes)},
      {"leftovers", leftovers},
      {"guarantees", record.guarantees},
      {"warnings", record.warnings},
  };
  return report.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace bulkhead::front::inline manage
