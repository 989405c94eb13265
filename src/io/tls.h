// Frames over TLS 1.3 with a pre-shared key and a fresh key exchange. There are no certificates.
// OpenSSL stays behind this header.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "io/link.h"

struct ssl_st;
struct ssl_ctx_st;

namespace bulkhead::inline io {

enum class TlsRole : uint8_t { kCaller, kListener };

// Must outlive its transports' handshakes.
class TlsContext {
 public:
  // With an empty key, anyone can connect, and the peers must prove themselves afterwards.
  static Result<std::unique_ptr<TlsContext>> make(std::string_view key);
  ~TlsContext();

 private:
  friend class TlsTransport;
  friend struct TlsCallbacks;
  TlsContext() = default;

  ssl_ctx_st* context_ = nullptr;
  std::string_view identity_;
  std::string secret_;
};

class TlsTransport final : public Transport {
 public:
  enum class Progress : uint8_t { kDone, kWantsInput, kWantsRoom };

  TlsTransport(const TlsContext& context, Fd socket, TlsRole role, size_t largest_frame);
  ~TlsTransport() override;
  TlsTransport(const TlsTransport&) = delete;
  TlsTransport& operator=(const TlsTransport&) = delete;

  Result<Progress> shake_hands();
  // Bytes that only the two ends of this session know, and that differ for each role.
  std::string binding(TlsRole role) const;
  void set_largest_frame(size_t size) { largest_frame_ = size; }

  int fd() const override { return socket_.get(); }
  void queue(std::string_view payload, std::vector<Fd> descriptors) override;
  bool flush() override;
  size_t unsent_bytes() const override { return outgoing_.size() - sent_; }
  size_t held_bytes() const override { return unsent_bytes() + incoming_.size() - taken_; }
  bool fill() override;
  std::optional<Frame> take() override;

 private:
  bool may_try_again(int outcome) const;
  std::optional<size_t> next_length() const;

  Fd socket_;
  ssl_st* session_;
  size_t largest_frame_;
  std::string outgoing_;
  size_t sent_ = 0;
  std::string incoming_;
  size_t taken_ = 0;
};

}  // namespace bulkhead::inline io
