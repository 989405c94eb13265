#include "model/mail_events.h"

#include <algorithm>

#include "base/text.h"
#include "model/job_spec.h"

namespace bulkhead::inline model {
namespace {

struct EventName {
  std::string_view name;
  uint32_t bit;
};

constexpr EventName kEvents[] = {
    {"ARRAY_TASKS", kMailArrayTasks},
    {"INVALID_DEPEND", kMailInvalidDependency},
    {"BEGIN", kMailBegin},
    {"END", kMailEnd},
    {"FAIL", kMailFail},
    {"REQUEUE", kMailRequeue},
    {"STAGE_OUT", kMailStageOut},
    {"TIME_LIMIT_50", kMailTimeLimit50},
    {"TIME_LIMIT_80", kMailTimeLimit80},
    {"TIME_LIMIT_90", kMailTimeLimit90},
    {"TIME_LIMIT", kMailTimeLimit},
};

constexpr uint32_t kAll =
    kMailInvalidDependency | kMailBegin | kMailEnd | kMailFail | kMailRequeue | kMailStageOut;

}  // namespace

std::optional<uint32_t> parse_mail_events(std::string_view text) {
  uint32_t events = 0;
  for (const std::string_view typed : split(text, ',')) {
    const std::string name = to_upper(typed);
    if (name == "NONE") return 0;
    const auto* known = std::ranges::find(kEvents, name, &EventName::name);
    if (known == std::end(kEvents) && name != "ALL") return std::nullopt;
    events |= name == "ALL" ? kAll : known->bit;
  }
  return events;
}

std::vector<std::string> mail_event_names(uint32_t events) {
  std::vector<std::string> names;
  for (const EventName& event : kEvents) {
    if ((events & event.bit) != 0) names.emplace_back(event.name);
  }
  return names;
}

}  // namespace bulkhead::inline model
