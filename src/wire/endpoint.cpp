#include "wire/endpoint.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"

namespace bulkhead::inline wire {

Result<Endpoint> parse_endpoint(std::string_view text, uint32_t default_port) {
  std::string_view address = text;
  uint32_t port = default_port;
  const size_t colon = text.rfind(':');
  if (colon != text.npos && colon > 0 && (text.find(':') == colon || text[colon - 1] == ']')) {
    address = text.substr(0, colon);
    port = parse_number<uint16_t>(text.substr(colon + 1)).value_or(0);
  }
  if (address.starts_with('[') && address.ends_with(']')) {
    address = address.substr(1, address.size() - 2);
  }
  const auto fits = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           std::string_view(".-_:%").find(c) != std::string_view::npos;
  };
  if (address.empty() || std::ranges::count(address, ':') == 1 ||
      !std::ranges::all_of(address, fits) || port == 0) {
    return fail("'{}' is not HOST or HOST:PORT", text);
  }
  return Endpoint{std::string(address), port};
}

std::string to_string(const Endpoint& endpoint) {
  if (endpoint.address.find(':') != std::string::npos) {
    return format("[{}]:{}", endpoint.address, endpoint.port);
  }
  return format("{}:{}", endpoint.address, endpoint.port);
}

std::string host_key(std::string_view name) { return to_lower(name.substr(0, name.find('.'))); }

bool is_loopback(std::string_view address) {
  return address == "localhost" || address == "::1" || address.starts_with("127.");
}

}  // namespace bulkhead::inline wire
