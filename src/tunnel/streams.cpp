#include "tunnel/streams.h"

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>

#include "wire/bulk_heap.h"
#include "wire/codec.h"

namespace bulkhead {
namespace {

constexpr size_t kLargestPiece = size_t{64} << 10;
// Each receipt wakes four processes. A sender stops only at a whole window, so none is ever owed.
constexpr size_t kReceiptsPerWindow = 4;

}  // namespace

std::string_view Lanes::Stretch::from(uint64_t offset) const {
  return std::string_view(bytes_).substr(dropped_ + (offset - begin_));
}

void Lanes::Stretch::drop_before(uint64_t offset) {
  if (offset <= begin_) return;
  dropped_ += offset - std::exchange(begin_, offset);
  if (dropped_ >= size()) bytes_.erase(0, std::exchange(dropped_, 0));
}

void Lanes::add(Fd descriptor, bool is_read, bool is_written) {
  keep_heap_for_streams();
  set_nonblocking(descriptor.get());
  lanes_.push_back({std::move(descriptor), is_read, is_written});
}

void Lanes::watch(PollSet& set) {
  for (Lane& lane : lanes_) {
    while (is_ending_ && lane.is_read && lane.outgoing.size() < window_) read_from(lane);
    if (lane.is_read && lane.outgoing.size() < window_)
      set.add(lane.fd.get(), POLLIN, [this, &lane] { read_from(lane); });
    if (lane.incoming.size() > 0) set.add(lane.fd.get(), POLLOUT, [&lane] { write_to(lane); });
  }
}

void Lanes::read_from(Lane& lane) const {
  if (!lane.is_read) return;
  char block[kLargestPiece];
  const ssize_t count =
      read(lane.fd.get(), block, std::min(sizeof block, window_ - lane.outgoing.size()));
  if (count > 0) return lane.outgoing.append({block, static_cast<size_t>(count)});
  if (count == 0 || is_ending_ || (errno != EAGAIN && errno != EINTR)) stop_reading(lane);
}

void Lanes::stop_reading(Lane& lane) {
  lane.is_read = false;
  if (!lane.is_written) lane.fd.reset();
}

void Lanes::write_to(Lane& lane) {
  if (!lane.is_written) return;
  Stretch& waiting = lane.incoming;
  const std::string_view bytes = waiting.from(waiting.begin());
  const ssize_t count = bytes.empty() ? 0 : write(lane.fd.get(), bytes.data(), bytes.size());
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) return;
  waiting.drop_before(count < 0 ? waiting.end() : waiting.begin() + count);
  if (count >= 0 && (waiting.size() > 0 || !lane.end_is_received)) return;
  lane.is_written = false;
  lane.receipt_is_due = true;
  if (lane.is_read) {
    shutdown(lane.fd.get(), SHUT_WR);
  } else {
    lane.fd.reset();
  }
}

bool Lanes::tell(Channel& line) {
  // The window alone is no bound: a peer can send receipts for what it has never read.
  if (line.unsent_bytes() > std::max(window_, kLargestPiece)) return false;
  for (uint32_t index = 0; index < lanes_.size(); ++index) {
    Lane& lane = lanes_[index];
    const uint64_t written = lane.incoming.begin();
    if (std::exchange(lane.receipt_is_due, false) ||
        written > lane.receipted + window_ / kReceiptsPerWindow) {
      lane.receipted = written;
      line.queue(encode(TunnelMessage{LaneReceipt{index, written, !lane.is_written}}));
    }
    while (lane.sent < lane.outgoing.end() || (!lane.is_read && !lane.end_is_sent)) {
      const std::string_view piece = lane.outgoing.from(lane.sent).substr(0, kLargestPiece);
      const uint64_t offset = std::exchange(lane.sent, lane.sent + piece.size());
      lane.end_is_sent = !lane.is_read && lane.sent == lane.outgoing.end();
      line.queue(
          encode(TunnelMessage{LaneBytes{index, offset, std::string(piece), lane.end_is_sent}}));
    }
  }
  return true;
}

void Lanes::rewind() {
  for (Lane& lane : lanes_) {
    lane.sent = lane.outgoing.begin();
    lane.end_is_sent = false;
    lane.receipt_is_due = true;
  }
}

bool Lanes::hear(const TunnelMessage& message) {
  if (const auto* piece = std::get_if<LaneBytes>(&message.body))
    return piece->lane < lanes_.size() && accept(lanes_[piece->lane], *piece);
  if (const auto* receipt = std::get_if<LaneReceipt>(&message.body))
    return receipt->lane < lanes_.size() && accept(lanes_[receipt->lane], *receipt);
  return true;
}

bool Lanes::accept(Lane& lane, const LaneBytes& piece) const {
  if (!lane.is_written || lane.end_is_received) return true;
  if (piece.offset > lane.incoming.end()) return false;
  const uint64_t known = std::min<uint64_t>(lane.incoming.end() - piece.offset, piece.bytes.size());
  const std::string_view fresh = std::string_view(piece.bytes).substr(known);
  if (lane.incoming.size() + fresh.size() > window_) return false;
  const bool is_backed_up = lane.incoming.size() > 0;
  lane.incoming.append(fresh);
  lane.end_is_received = piece.is_last;
  if (!is_backed_up) write_to(lane);
  return true;
}

bool Lanes::accept(Lane& lane, const LaneReceipt& receipt) {
  if (receipt.offset > lane.outgoing.end()) return false;
  lane.outgoing.drop_before(receipt.is_closed ? lane.outgoing.end() : receipt.offset);
  lane.sent = std::max(lane.sent, lane.outgoing.begin());
  if (receipt.is_closed) stop_reading(lane);
  return true;
}

bool Lanes::has_received_all() const {
  return std::all_of(lanes_.begin(), lanes_.end(),
                     [](const Lane& lane) { return !lane.is_written || lane.end_is_received; });
}

bool Lanes::has_written_all() const {
  return std::none_of(lanes_.begin(), lanes_.end(),
                      [](const Lane& lane) { return lane.is_written; });
}

}  // namespace bulkhead
