#pragma once

#include <cerrno>
#include <cstring>

#include "base/result.h"
#include "wire/keeper_messages.h"

namespace bulkhead::inline wire {

inline bool is_disk_fault(const Error& error) {
  const int code = error.system_code;
  return code == ENOSPC || code == EDQUOT || code == EROFS || code == EIO;
}

inline NoRoom no_room_in(const std::string& directory, uint64_t bytes, const Error& error) {
  return {directory, bytes,
          format("{} in {}, so no job can start", strerror(error.system_code), directory)};
}

}  // namespace bulkhead::inline wire
