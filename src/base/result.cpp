#include "base/result.h"

#include <system_error>

namespace bulkhead::inline base {

Failure system_failure(int code, const std::string& action) {
  return Failure(Error{action + ": " + std::generic_category().message(code), code});
}

}  // namespace bulkhead::inline base
