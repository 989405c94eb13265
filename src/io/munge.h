// MUNGE, through a libmunge that is loaded at first use. Both calls wait for munged.
#pragma once

#include <cstdint>
#include <string>

#include "base/result.h"

namespace bulkhead::inline io {

struct MungedText {
  uint32_t uid = 0;  // who made the credential
  std::string text;
};

// An empty `socket` is libmunge's default.
Result<std::string> make_munge_credential(const std::string& socket, const std::string& text);
Result<MungedText> read_munge_credential(const std::string& socket, const std::string& credential);

}  // namespace bulkhead::inline io
