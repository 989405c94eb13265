// The names of Mail::events.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace bulkhead::inline model {

// "BEGIN,end,TIME_LIMIT_90", "ALL" or "NONE". Nothing if a name is unknown.
std::optional<uint32_t> parse_mail_events(std::string_view text);
// In the order in which scontrol shows them.
std::vector<std::string> mail_event_names(uint32_t events);

}  // namespace bulkhead::inline model
