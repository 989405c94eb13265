// A tunnel's descriptors at one of its ends. What is read from one is kept until the other end has
// written it, and no more is read while a window's worth is kept.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/poll_set.h"
#include "wire/channel.h"
#include "wire/tunnel_messages.h"

namespace bulkhead::tunnel {

// The most that either end keeps of one stream, while the other has yet to write it.
inline constexpr uint32_t kLargestWindow = uint32_t{1} << 20;

class TunnelStreams {
 public:
  explicit TunnelStreams(size_t window_bytes = 0) : window_(window_bytes) {}

  // A pipe is read or written, and a socket is both.
  void add(Fd descriptor, bool is_read, bool is_written);
  void watch(PollSet& set);

  // Queues what the other end has yet to be told. False if the connection is too full for that:
  // call it again when the connection can be written.
  bool tell(Channel& connection);
  // For a new connection: the other end may have missed anything that it has not acknowledged.
  void rewind();
  // Takes StreamBytes and StreamReceipts. False if one breaks the rules.
  bool hear(const TunnelMessage& message);

  // Takes what the descriptors hold now as their end, even if a stray process keeps one open.
  void end_when_dry() { is_ending_ = true; }
  bool has_received_all() const;
  bool has_written_all() const;

 private:
  class Stretch {
   public:
    uint64_t begin() const { return begin_; }
    uint64_t end() const { return begin_ + size(); }
    size_t size() const { return bytes_.size() - dropped_; }
    std::string_view from(uint64_t offset) const;
    void append(std::string_view bytes) { bytes_ += bytes; }
    void drop_before(uint64_t offset);

   private:
    std::string bytes_;
    size_t dropped_ = 0;
    uint64_t begin_ = 0;
  };

  struct Stream {
    Fd fd;
    bool is_read = false;  // these two are false once that direction has ended here
    bool is_written = false;

    Stretch outgoing;
    uint64_t sent = 0;
    bool end_is_sent = false;

    Stretch incoming;
    uint64_t receipted = 0;
    bool receipt_is_due = false;
    bool end_is_received = false;
  };

  bool accept(Stream& stream, const StreamBytes& piece) const;
  static bool accept(Stream& stream, const StreamReceipt& receipt);
  void read_from(Stream& stream) const;
  static void write_to(Stream& stream);
  static void stop_reading(Stream& stream);

  size_t window_;
  bool is_ending_ = false;
  std::vector<Stream> streams_;
};

}  // namespace bulkhead::tunnel
