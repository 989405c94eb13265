#include "front/web/http/transport.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <new>

#include "base/poll_set.h"

namespace bulkhead::front::inline web {
namespace {

constexpr size_t kLargestWrite = 256 << 10;

std::string tls_problem() {
  const unsigned long code = ERR_get_error();
  if (ERR_SYSTEM_ERROR(code)) return strerror(ERR_GET_REASON(code));
  const char* reason = ERR_reason_error_string(code);
  return reason != nullptr ? reason : "OpenSSL gives no reason";
}

}  // namespace

Result<TlsSettings> load_tls_settings(const std::string& certificate, const std::string& key) {
  TlsSettings settings(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  if (!settings) return fail("cannot set up TLS: {}", tls_problem());
  SSL_CTX_set_min_proto_version(settings.get(), TLS1_2_VERSION);
  SSL_CTX_set_options(settings.get(), SSL_OP_NO_RENEGOTIATION);
  if (SSL_CTX_use_certificate_chain_file(settings.get(), certificate.c_str()) != 1)
    return fail("cannot use the certificate {}: {}", certificate, tls_problem());
  if (SSL_CTX_use_PrivateKey_file(settings.get(), key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(settings.get()) != 1)
    return fail("cannot use the key {}: {}", key, tls_problem());
  return settings;
}

WebTransport::WebTransport(WebConnection& connection, const TlsSettings& tls, int stop)
    : connection_(connection), stop_(stop), tls_(nullptr, SSL_free) {
  if (!tls) return;
  tls_.reset(SSL_new(tls.get()));
  if (!tls_ || SSL_set_fd(tls_.get(), socket_.get()) != 1) throw std::bad_alloc();
  SSL_set_accept_state(tls_.get());
}

// What has come is taken even after the deadline: this process may be the one that was late.
size_t WebTransport::read(void* bytes, size_t size, Instant deadline) {
  for (;;) {
    if (tls_) ERR_clear_error();
    const ssize_t count = tls_ ? SSL_read(tls_.get(), bytes, static_cast<int>(size))
                               : recv(socket_.get(), bytes, size, 0);
    if (count > 0 || (count == 0 && !tls_)) return count;
    if (!may_repeat(count, POLLIN, deadline)) return 0;
  }
}

bool WebTransport::write(std::string_view bytes, Instant deadline) {
  while (!bytes.empty()) {
    const size_t size = std::min(bytes.size(), kLargestWrite);
    if (tls_) ERR_clear_error();
    const ssize_t count = tls_ ? SSL_write(tls_.get(), bytes.data(), static_cast<int>(size))
                               : send(socket_.get(), bytes.data(), size, MSG_NOSIGNAL);
    if (count > 0) {
      bytes.remove_prefix(count);
    } else if (!may_repeat(count, POLLOUT, deadline)) {
      return false;
    }
  }
  return true;
}

bool WebTransport::is_stopped() const {
  pollfd stop{stop_, POLLIN, 0};
  return poll(&stop, 1, 0) > 0;
}

void WebTransport::finish(Instant deadline) {
  if (tls_ && SSL_is_init_finished(tls_.get()) == 1) SSL_shutdown(tls_.get());
  shutdown(socket_.get(), SHUT_WR);
  std::array<char, 1 << 14> unwanted{};
  while (await(POLLIN, deadline) && recv(socket_.get(), unwanted.data(), unwanted.size(), 0) > 0) {
  }
}

bool WebTransport::await(short events, Instant deadline) const {
  bool is_ready = false;
  bool must_stop = false;
  connection_.begin_waiting();
  while (!is_ready && !must_stop && SteadyClock::now() < deadline) {
    PollSet set;
    set.add(socket_.get(), events, [&] { is_ready = true; });
    set.add(stop_, POLLIN, [&] { must_stop = true; });
    set.wait(deadline);
  }
  return connection_.end_waiting() && is_ready && !must_stop;
}

bool WebTransport::may_repeat(ssize_t outcome, short events, Instant deadline) const {
  if (!tls_) return (errno == EAGAIN || errno == EINTR) && await(events, deadline);
  const int error = SSL_get_error(tls_.get(), static_cast<int>(outcome));
  if (error != SSL_ERROR_WANT_READ && error != SSL_ERROR_WANT_WRITE) return false;
  return await(error == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT, deadline);
}

}  // namespace bulkhead::front::inline web
