#pragma once

#include <cerrno>
#include <string>
#include <tl/expected.hpp>

#include "base/format.h"

namespace bulkhead::inline base {

struct Error {
  std::string message;
  int system_code = 0;  // errno, if a system call failed
};

template <class T = void>
using Result = tl::expected<T, Error>;
using Failure = tl::unexpected<Error>;

template <class... Args>
Failure fail(fmt::format_string<Args...> pattern, Args&&... arguments) {
  return Failure(Error{format_erased(pattern, fmt::make_format_args(arguments...))});
}

Failure system_failure(int code, const std::string& action);

// fail_errno("cannot open {}", path) gives "cannot open PATH: No such file or directory".
template <class... Args>
Failure fail_errno(fmt::format_string<Args...> pattern, Args&&... arguments) {
  const int code = errno;
  return system_failure(code, format_erased(pattern, fmt::make_format_args(arguments...)));
}

}  // namespace bulkhead::inline base

// Returns the error of a failed expected<> from the enclosing function.
#define BH_TRY(expression)                                       \
  do {                                                           \
    if (auto bh_outcome = (expression); !bh_outcome)             \
      return tl::make_unexpected(std::move(bh_outcome.error())); \
  } while (false)

#define BH_JOIN_EXPANDED(a, b) a##b
#define BH_JOIN(a, b) BH_JOIN_EXPANDED(a, b)

// BH_LET(auto text, read_file(path)): assigns the value, or returns the error.
#define BH_LET(target, expression)                                                 \
  auto BH_JOIN(bh_outcome_, __LINE__) = (expression);                              \
  if (!BH_JOIN(bh_outcome_, __LINE__))                                             \
    return tl::make_unexpected(std::move(BH_JOIN(bh_outcome_, __LINE__).error())); \
  target = std::move(*BH_JOIN(bh_outcome_, __LINE__))
