#include "tunnel/streams.h"

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>

#include "wire/bulk_heap.h"
#include "wire/codec.h"

namespace bulkhead::tunnel {
namespace {

constexpr size_t kLargestPiece = size_t{64} << 10;
// Each receipt wakes four processes. A sender stops only at a whole window, so none is ever owed.
constexpr size_t kReceiptsPerWindow = 4;

}  // namespace

std::string_view TunnelStreams::Stretch::from(uint64_t offset) const {
  return std::string_view(bytes_).substr(dropped_ + (offset - begin_));
}

void TunnelStreams::Stretch::drop_before(uint64_t offset) {
  if (offset <= begin_) return;
  dropped_ += offset - std::exchange(begin_, offset);
  if (dropped_ >= size()) bytes_.erase(0, std::exchange(dropped_, 0));
}

void TunnelStreams::add(Fd descriptor, bool is_read, bool is_written) {
  keep_heap_for_streams();
  set_nonblocking(descriptor.get());
  streams_.push_back({std::move(descriptor), is_read, is_written});
}

void TunnelStreams::watch(PollSet& set) {
  for (Stream& stream : streams_) {
    while (is_ending_ && stream.is_read && stream.outgoing.size() < window_) read_from(stream);
    if (stream.is_read && stream.outgoing.size() < window_)
      set.add(stream.fd.get(), POLLIN, [this, &stream] { read_from(stream); });
    if (stream.incoming.size() > 0)
      set.add(stream.fd.get(), POLLOUT, [&stream] { write_to(stream); });
  }
}

void TunnelStreams::read_from(Stream& stream) const {
  if (!stream.is_read) return;
  char block[kLargestPiece];
  const ssize_t count =
      read(stream.fd.get(), block, std::min(sizeof block, window_ - stream.outgoing.size()));
  if (count > 0) return stream.outgoing.append({block, static_cast<size_t>(count)});
  if (count == 0 || is_ending_ || (errno != EAGAIN && errno != EINTR)) stop_reading(stream);
}

void TunnelStreams::stop_reading(Stream& stream) {
  stream.is_read = false;
  if (!stream.is_written) stream.fd.reset();
}

void TunnelStreams::write_to(Stream& stream) {
  if (!stream.is_written) return;
  Stretch& waiting = stream.incoming;
  const std::string_view bytes = waiting.from(waiting.begin());
  const ssize_t count = bytes.empty() ? 0 : write(stream.fd.get(), bytes.data(), bytes.size());
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) return;
  waiting.drop_before(count < 0 ? waiting.end() : waiting.begin() + count);
  if (count >= 0 && (waiting.size() > 0 || !stream.end_is_received)) return;
  stream.is_written = false;
  stream.receipt_is_due = true;
  if (stream.is_read) {
    shutdown(stream.fd.get(), SHUT_WR);
  } else {
    stream.fd.reset();
  }
}

bool TunnelStreams::tell(Channel& connection) {
  // The window alone is no bound: a peer can send receipts for what it has never read.
  if (connection.unsent_bytes() > std::max(window_, kLargestPiece)) return false;
  for (uint32_t index = 0; index < streams_.size(); ++index) {
    Stream& stream = streams_[index];
    const uint64_t written = stream.incoming.begin();
    if (std::exchange(stream.receipt_is_due, false) ||
        written > stream.receipted + window_ / kReceiptsPerWindow) {
      stream.receipted = written;
      connection.queue(encode(TunnelMessage{StreamReceipt{index, written, !stream.is_written}}));
    }
    while (stream.sent < stream.outgoing.end() || (!stream.is_read && !stream.end_is_sent)) {
      const std::string_view piece = stream.outgoing.from(stream.sent).substr(0, kLargestPiece);
      const uint64_t offset = std::exchange(stream.sent, stream.sent + piece.size());
      stream.end_is_sent = !stream.is_read && stream.sent == stream.outgoing.end();
      connection.queue(encode(
          TunnelMessage{StreamBytes{index, offset, std::string(piece), stream.end_is_sent}}));
    }
  }
  return true;
}

void TunnelStreams::rewind() {
  for (Stream& stream : streams_) {
    stream.sent = stream.outgoing.begin();
    stream.end_is_sent = false;
    stream.receipt_is_due = true;
  }
}

bool TunnelStreams::hear(const TunnelMessage& message) {
  if (const auto* piece = std::get_if<StreamBytes>(&message.body))
    return piece->stream < streams_.size() && accept(streams_[piece->stream], *piece);
  if (const auto* receipt = std::get_if<StreamReceipt>(&message.body))
    return receipt->stream < streams_.size() && accept(streams_[receipt->stream], *receipt);
  return true;
}

bool TunnelStreams::accept(Stream& stream, const StreamBytes& piece) const {
  if (!stream.is_written || stream.end_is_received) return true;
  if (piece.offset > stream.incoming.end()) return false;
  const uint64_t known =
      std::min<uint64_t>(stream.incoming.end() - piece.offset, piece.bytes.size());
  const std::string_view fresh = std::string_view(piece.bytes).substr(known);
  if (stream.incoming.size() + fresh.size() > window_) return false;
  const bool is_backed_up = stream.incoming.size() > 0;
  stream.incoming.append(fresh);
  stream.end_is_received = piece.is_last;
  if (!is_backed_up) write_to(stream);
  return true;
}

bool TunnelStreams::accept(Stream& stream, const StreamReceipt& receipt) {
  if (receipt.offset > stream.outgoing.end()) return false;
  stream.outgoing.drop_before(receipt.is_closed ? stream.outgoing.end() : receipt.offset);
  stream.sent = std::max(stream.sent, stream.outgoing.begin());
  if (receipt.is_closed) stop_reading(stream);
  return true;
}

bool TunnelStreams::has_received_all() const {
  return std::ranges::all_of(
      streams_, [](const Stream& stream) { return !stream.is_written || stream.end_is_received; });
}

bool TunnelStreams::has_written_all() const {
  return std::ranges::none_of(streams_, &Stream::is_written);
}

}  // namespace bulkhead::tunnel
