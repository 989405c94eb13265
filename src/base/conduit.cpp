#include "base/conduit.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

namespace bulkhead::inline base {
namespace {

constexpr int kLoadBytes = 1 << 20;                // the most that an ordinary user may ask for
constexpr size_t kCopiedBytes = size_t{64} << 10;  // at a time, where a file system cannot splice

}  // namespace

Result<Conduit> Conduit::make() {
  BH_LET(Pipe pipe, make_pipe());
  BH_LET(Fd nowhere, open_file("/dev/null", O_WRONLY));
  widen(pipe.write_end.get());
  return Conduit(std::move(pipe), std::move(nowhere));
}

void Conduit::widen(int pipe) { fcntl(pipe, F_SETPIPE_SZ, kLoadBytes); }

Result<size_t> Conduit::load(int source, size_t most, const off_t* offset) {
  const int inlet = pipe_.write_end.get();
  off_t at = offset != nullptr ? *offset : 0;
  ssize_t count = splice(source, offset != nullptr ? &at : nullptr, inlet, nullptr,
                         std::min<size_t>(most, kLoadBytes), 0);
  if (count < 0 && errno == EINVAL && offset != nullptr) {
    char block[kCopiedBytes];
    const auto room = static_cast<size_t>(fcntl(inlet, F_GETPIPE_SZ));
    count = pread(source, block, std::min({most, room, sizeof block}), *offset);
    if (count > 0) count = write(inlet, block, count);
  }
  if (count < 0) return fail_errno("cannot read");
  return loaded_ = count;
}

Result<size_t> Conduit::offer_to(int pipe) {
  const int outlet = pipe_.read_end.get();
  const size_t loaded = std::exchange(loaded_, 0);
  const ssize_t count = splice(outlet, nullptr, pipe, nullptr, loaded, SPLICE_F_NONBLOCK);
  const size_t taken = std::max<ssize_t>(count, 0);
  Result<size_t> outcome = taken;
  if (count < 0 && errno != EAGAIN) outcome = fail_errno("cannot write");
  for (size_t left = loaded - taken; left > 0;) {
    const ssize_t dropped = splice(outlet, nullptr, nowhere_.get(), nullptr, left, 0);
    if (dropped <= 0) return fail_errno("cannot empty a pipe");
    left -= dropped;
  }
  return outcome;
}

Result<> Conduit::write_to(int file) {
  const int outlet = pipe_.read_end.get();
  while (loaded_ > 0) {
    ssize_t count = splice(outlet, nullptr, file, nullptr, loaded_, 0);
    if (count < 0 && errno == EINVAL) {
      char block[kCopiedBytes];
      count = read(outlet, block, sizeof block);
      if (count > 0) BH_TRY(write_all(file, std::string_view(block, count)));
    }
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return fail_errno("cannot write");
    loaded_ -= count;
  }
  return {};
}

}  // namespace bulkhead::inline base
