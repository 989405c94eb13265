// Frames over a Unix stream socket. A frame is a big-endian 32-bit word and a payload: the word's
// low 28 bits are the payload's length, and its top 4 count the descriptors that come with it.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/fd.h"

namespace bulkhead::inline wire {

inline constexpr size_t kLargestRequest = size_t{12} << 20;
// On one connection to an agent, if all are submissions. Their replies come in order.
inline constexpr size_t kMostOpenRequests = 1024;
inline constexpr size_t kLargestFrame = size_t{128} << 20;

struct Frame {
  std::string payload;
  std::vector<Fd> descriptors;
};

std::string framed(std::string_view payload);
// The whole frames at the start of `bytes`; a torn one at the end is left out.
std::vector<std::string_view> unframe(std::string_view bytes);

// What frames go through: a Unix socket, or TLS. No call blocks.
class Transport {
 public:
  virtual ~Transport() = default;

  virtual int fd() const = 0;
  virtual void queue(std::string_view payload, std::vector<Fd> descriptors) = 0;
  // Writes what the socket takes. False once the peer is gone.
  virtual bool flush() = 0;
  virtual size_t unsent_bytes() const = 0;
  // With those of a frame that has yet to arrive whole.
  virtual size_t held_bytes() const = 0;
  // Reads what has arrived. False once the peer is gone or has broken the framing; frames that
  // came before that can still be taken.
  virtual bool fill() = 0;
  virtual std::optional<Frame> take() = 0;
};

class Channel final : public Transport {
 public:
  explicit Channel(Fd socket, size_t largest_frame = kLargestFrame);

  int fd() const override { return socket_.get(); }
  void queue(std::string_view payload, std::vector<Fd> descriptors = {}) override;
  bool flush() override;
  size_t unsent_bytes() const override { return outgoing_.size() - sent_; }
  size_t held_bytes() const override { return unsent_bytes() + incoming_.size(); }
  bool fill() override;
  std::optional<Frame> take() override;

  bool flush_until(Instant deadline);
  // Also flushes. Nothing if the peer goes, the deadline passes or `interrupt` becomes readable.
  std::optional<Frame> receive(Instant deadline, int interrupt = -1);

 private:
  struct Attachment {
    size_t offset;
    std::vector<Fd> descriptors;
  };

  bool read_some(bool& more);
  bool split_frames();

  Fd socket_;
  size_t largest_frame_;
  std::string outgoing_;
  size_t sent_ = 0;
  std::vector<Attachment> attachments_;
  std::string incoming_;
  std::vector<Fd> unclaimed_;
  std::deque<Frame> frames_;
};

}  // namespace bulkhead::inline wire
