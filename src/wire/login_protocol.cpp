#include "wire/login_protocol.h"

#include "base/format.h"
#include "base/text.h"

namespace bulkhead::inline wire {

std::string LoginAnswer::pack() const {
  return format("{} {} {}\n{}", static_cast<int>(verdict), cgroups, printable(reason),
                pack_environment(variables));
}

std::optional<LoginAnswer> LoginAnswer::unpack(std::string_view bytes) {
  const size_t end = bytes.find('\n');
  if (end == bytes.npos) return std::nullopt;
  const auto words = split(bytes.substr(0, end), ' ');
  if (words.size() < 3) return std::nullopt;
  const auto verdict = parse_number<uint8_t>(words[0]);
  const auto cgroups = parse_number<size_t>(words[1]);
  if (!verdict || !cgroups || *verdict > static_cast<uint8_t>(LoginVerdict::kNoEntrance))
    return std::nullopt;
  const size_t reason = words[0].size() + words[1].size() + 2;
  return LoginAnswer{static_cast<LoginVerdict>(*verdict),
                     std::string(bytes.substr(reason, end - reason)), *cgroups,
                     unpack_environment(bytes.substr(end + 1))};
}

}  // namespace bulkhead::inline wire
