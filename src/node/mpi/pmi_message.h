// The two wire formats of the Process Management Interface.
//
// PMI-1: "cmd=put key=a value=b\n".
// PMI-2: the length in six characters, then "cmd=kvs-put;key=a;value=b;". A value's ";" is doubled.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"

namespace bulkhead::node::inline mpi {

inline constexpr size_t kLongestPmiMessage = 16384;

enum class PmiVersion : uint8_t { kOne, kTwo };

struct PmiMessage {
  std::string command;
  std::vector<std::pair<std::string, std::string>> fields;

  std::optional<std::string_view> find(std::string_view key) const;
  bool operator==(const PmiMessage&) const = default;
};

// Takes the first message off `bytes`. Nothing if it has not all arrived.
Result<std::optional<PmiMessage>> take_pmi_message(std::string_view& bytes, PmiVersion version);
std::string format_pmi_message(const PmiMessage& message, PmiVersion version);

}  // namespace bulkhead::node::inline mpi
