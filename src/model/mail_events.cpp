#include "model/mail_events.h"

#include <algorithm>
#include <cctype>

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
  for (size_t start = 0; !text.empty() && start <= text.size();) {
    std::string name(text.substr(start, text.find(',', start) - start));
    start += name.size() + 1;
    for (char& letter : name)
      letter = static_cast<char>(toupper(static_cast<unsigned char>(letter)));
    if (name == "NONE") return 0;
    const auto* known = std::find_if(std::begin(kEvents), std::end(kEvents),
                                     [&](const EventName& event) { return event.name == name; });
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
