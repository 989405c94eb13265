// Moves bytes between a file and a pipe without copying them through the process.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <utility>

#include "base/fd.h"

namespace bulkhead::inline base {

// The kernel locks a pipe while it waits for the file, and whoever has the other end could then not
// even be killed. So the bytes pass through a pipe that no other process has.
class Conduit {
 public:
  static Result<Conduit> make();
  // Lets a pipe hold a whole load. Its user has only so many pages for pipes, so this is for a few.
  static void widen(int pipe);

  // Takes bytes from `offset` of a file, or else from a pipe. Returns their number: 0 at the end.
  Result<size_t> load(int source, size_t most, const off_t* offset = nullptr);
  // Gives a pipe what it has room for, and drops the rest. Returns the number that it took.
  Result<size_t> offer_to(int pipe);
  Result<> write_to(int file);

 private:
  Conduit(Pipe pipe, Fd nowhere) : pipe_(std::move(pipe)), nowhere_(std::move(nowhere)) {}

  Pipe pipe_;
  Fd nowhere_;
  size_t loaded_ = 0;
};

}  // namespace bulkhead::inline base
