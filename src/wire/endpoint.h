#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"

namespace bulkhead::inline wire {

struct Endpoint {
  std::string address;  // a name, or numbers
  uint32_t port = 0;
  bool operator==(const Endpoint&) const = default;
};

// HOST, HOST:PORT, an IPv6 address, or [ADDRESS]:PORT.
Result<Endpoint> parse_endpoint(std::string_view text, uint32_t default_port);
std::string to_string(const Endpoint& endpoint);
// Equal for two spellings of one host's name.
std::string host_key(std::string_view name);
// By its spelling alone.
bool is_loopback(std::string_view address);

}  // namespace bulkhead::inline wire
