// A client's connection, plain or with TLS. No call waits past its deadline or the server's end.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/result.h"
#include "front/web/http/connection.h"

struct ssl_st;
struct ssl_ctx_st;

namespace bulkhead::front::inline web {

using TlsSettings = std::shared_ptr<ssl_ctx_st>;

Result<TlsSettings> load_tls_settings(const std::string& certificate, const std::string& key);

class WebTransport {
 public:
  // The socket does not block. `stop` becomes readable when the server ends.
  WebTransport(WebConnection& connection, const TlsSettings& tls, int stop);

  WebConnection& connection() const { return connection_; }

  // 0 at the end, or on a failure.
  size_t read(void* bytes, size_t size, Instant deadline);
  bool write(std::string_view bytes, Instant deadline);
  bool is_stopped() const;
  // Closing with unread bytes would reset the connection, and could cost the client its reply.
  void finish(Instant deadline);

 private:
  bool await(short events, Instant deadline) const;
  bool may_repeat(ssize_t outcome, short events, Instant deadline) const;

  WebConnection& connection_;
  const Fd& socket_ = connection_.socket();
  int stop_;
  std::unique_ptr<ssl_st, void (*)(ssl_st*)> tls_;
};

}  // namespace bulkhead::front::inline web
