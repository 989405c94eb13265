#include "io/tls.h"

#include <arpa/inet.h>
#include <openssl/err.h>
#include <openssl/sha.h>
#include <openssl/ssl.h>

#include <cstring>

namespace bulkhead::inline io {
namespace {

constexpr std::string_view kKeyIdentity = "bulkhead-key";
constexpr std::string_view kOpenIdentity = "bulkhead-munge";
constexpr const char* kCipherName = "TLS_AES_128_GCM_SHA256";
constexpr unsigned char kCipherId[] = {0x13, 0x01};
constexpr size_t kLengthSize = 4;
constexpr size_t kRecordSize = 16384;
constexpr int kRecordsPerTurn = 64;
// An idle connection holds no more than this in each direction.
constexpr size_t kIdleBufferSize = 1024;

const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

std::string last_tls_error() {
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  return reason != nullptr ? reason : "unknown error";
}

Failure explain_failed_handshake(int kind) {
  const int reason = ERR_GET_REASON(ERR_peek_error());
  if (kind != SSL_ERROR_SSL || reason == SSL_R_UNEXPECTED_EOF_WHILE_READING) {
    return fail("the connection closed during the TLS handshake");
  }
  switch (reason) {
    case SSL_R_BINDER_DOES_NOT_VERIFY:
    case SSL_R_SSLV3_ALERT_ILLEGAL_PARAMETER:
    case SSL_R_TLSV1_ALERT_DECRYPT_ERROR:
      return fail("the two hosts have different cluster keys");
    case SSL_R_NO_SUITABLE_SIGNATURE_ALGORITHM:
    case SSL_R_NO_SHARED_CIPHER:
    case SSL_R_SSLV3_ALERT_HANDSHAKE_FAILURE:
      return fail("it offers no cluster key, or only one of the two hosts uses MUNGE");
    default:
      return fail("it does not speak Bulkhead's TLS ({}); is it a daemon of Slurm?",
                  last_tls_error());
  }
}

void drop_front(std::string& buffer, size_t& used) {
  buffer.erase(0, std::exchange(used, 0));
  if (buffer.empty() && buffer.capacity() > kIdleBufferSize) buffer.shrink_to_fit();
}

}  // namespace

struct TlsCallbacks {
  static const TlsContext& context_of(SSL* connection) {
    return *static_cast<const TlsContext*>(SSL_CTX_get_app_data(SSL_get_SSL_CTX(connection)));
  }

  static int make_session(SSL* connection, SSL_SESSION** session) {
    const std::string& secret = context_of(connection).secret_;
    *session = SSL_SESSION_new();
    if (*session != nullptr &&
        SSL_SESSION_set1_master_key(*session, bytes_of(secret), secret.size()) == 1 &&
        SSL_SESSION_set_cipher(*session, SSL_CIPHER_find(connection, kCipherId)) == 1 &&
        SSL_SESSION_set_protocol_version(*session, TLS1_3_VERSION) == 1) {
      return 1;
    }
    SSL_SESSION_free(std::exchange(*session, nullptr));
    return 0;
  }

  static int offer_key(SSL* connection, const EVP_MD* /*digest*/, const unsigned char** identity,
                       size_t* size, SSL_SESSION** session) {
    *identity = bytes_of(context_of(connection).identity_);
    *size = context_of(connection).identity_.size();
    return make_session(connection, session);
  }

  static int find_key(SSL* connection, const unsigned char* identity, size_t size,
                      SSL_SESSION** session) {
    *session = nullptr;
    const std::string_view offered(reinterpret_cast<const char*>(identity), size);
    return offered == context_of(connection).identity_ ? make_session(connection, session) : 1;
  }
};

Result<std::unique_ptr<TlsContext>> TlsContext::make(std::string_view key) {
  std::unique_ptr<TlsContext> made(new TlsContext);
  made->identity_ = key.empty() ? kOpenIdentity : kKeyIdentity;
  const std::string material = format("{}\n{}", made->identity_, key);
  made->secret_.resize(SHA256_DIGEST_LENGTH);
  SHA256(bytes_of(material), material.size(),
         reinterpret_cast<unsigned char*>(made->secret_.data()));
  SSL_CTX* context = made->context_ = SSL_CTX_new(TLS_method());
  // Nothing is signed. With all of its groups and signatures, OpenSSL takes many times as long.
  if (context == nullptr || SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) != 1 ||
      SSL_CTX_set_ciphersuites(context, kCipherName) != 1 ||
      SSL_CTX_set1_groups_list(context, "X25519") != 1 ||
      SSL_CTX_set1_sigalgs_list(context, "ed25519") != 1) {
    return fail("cannot set up TLS 1.3: {}", last_tls_error());
  }
  SSL_CTX_set_app_data(context, made.get());
  SSL_CTX_set_psk_use_session_callback(context, TlsCallbacks::offer_key);
  SSL_CTX_set_psk_find_session_callback(context, TlsCallbacks::find_key);
  SSL_CTX_set_num_tickets(context, 0);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_clear_options(context, SSL_OP_ALLOW_NO_DHE_KEX | SSL_OP_ENABLE_MIDDLEBOX_COMPAT);
  SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_ENABLE_PARTIAL_WRITE |
                                SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
  // Records that carry no data would otherwise keep one call going for as long as they come.
  SSL_CTX_clear_mode(context, SSL_MODE_AUTO_RETRY);
  return made;
}

TlsContext::~TlsContext() { SSL_CTX_free(context_); }

TlsTransport::TlsTransport(const TlsContext& context, Fd socket, TlsRole role, size_t largest_frame)
    : socket_(std::move(socket)),
      session_(SSL_new(context.context_)),
      largest_frame_(largest_frame) {
  if (session_ == nullptr) return;
  SSL_set_fd(session_, socket_.get());
  if (role == TlsRole::kListener) {
    SSL_set_accept_state(session_);
    return;
  }
  SSL_set_connect_state(session_);
  // No authority is trusted, so a listener that shows a certificate in place of the key fails.
  SSL_set_verify(session_, SSL_VERIFY_PEER, nullptr);
}

TlsTransport::~TlsTransport() { SSL_free(session_); }

Result<TlsTransport::Progress> TlsTransport::shake_hands() {
  if (session_ == nullptr) return fail("cannot start TLS: {}", last_tls_error());
  ERR_clear_error();
  const int kind = SSL_get_error(session_, SSL_do_handshake(session_));
  if (kind == SSL_ERROR_WANT_READ) return Progress::kWantsInput;
  if (kind == SSL_ERROR_WANT_WRITE) return Progress::kWantsRoom;
  if (kind != SSL_ERROR_NONE) return explain_failed_handshake(kind);
  if (SSL_session_reused(session_) != 1) return fail("it did not use the cluster key");
  return Progress::kDone;
}

std::string TlsTransport::binding(TlsRole role) const {
  const std::string_view label =
      role == TlsRole::kCaller ? "EXPORTER-bulkhead-caller" : "EXPORTER-bulkhead-listener";
  std::string bytes(SHA256_DIGEST_LENGTH, '\0');
  const int made =
      SSL_export_keying_material(session_, reinterpret_cast<unsigned char*>(bytes.data()),
                                 bytes.size(), label.data(), label.size(), nullptr, 0, 0);
  return made == 1 ? bytes : "";
}

bool TlsTransport::may_try_again(int outcome) const {
  const int kind = SSL_get_error(session_, outcome);
  return kind == SSL_ERROR_WANT_READ || kind == SSL_ERROR_WANT_WRITE;
}

void TlsTransport::queue(std::string_view payload, std::vector<Fd> /*descriptors*/) {
  const uint32_t length = htonl(payload.size());
  outgoing_.append(reinterpret_cast<const char*>(&length), kLengthSize).append(payload);
}

bool TlsTransport::flush() {
  ERR_clear_error();
  while (unsent_bytes() > 0) {
    size_t count = 0;
    const int outcome = SSL_write_ex(session_, outgoing_.data() + sent_, unsent_bytes(), &count);
    if (outcome != 1 && !may_try_again(outcome)) return false;
    if (outcome != 1) break;
    sent_ += count;
  }
  if (sent_ >= unsent_bytes()) drop_front(outgoing_, sent_);
  return true;
}

std::optional<size_t> TlsTransport::next_length() const {
  if (incoming_.size() - taken_ < kLengthSize) return std::nullopt;
  uint32_t length = 0;
  std::memcpy(&length, incoming_.data() + taken_, kLengthSize);
  return ntohl(length);
}

// Each read takes a whole record, so that whatever is left is in the socket and wakes the loop.
bool TlsTransport::fill() {
  ERR_clear_error();
  char record[kRecordSize];
  for (int turn = 0; turn < kRecordsPerTurn; ++turn) {
    size_t count = 0;
    const int outcome = SSL_read_ex(session_, record, sizeof record, &count);
    if (outcome != 1) return may_try_again(outcome);
    incoming_.append(record, count);
    if (next_length() > largest_frame_) return false;
    if (count < sizeof record || incoming_.size() - taken_ > largest_frame_) break;
  }
  return true;
}

std::optional<Frame> TlsTransport::take() {
  const std::optional<size_t> length = next_length();
  if (!length || *length > largest_frame_ || incoming_.size() - taken_ - kLengthSize < *length) {
    if (taken_ > 0) drop_front(incoming_, taken_);
    return std::nullopt;
  }
  Frame frame{incoming_.substr(taken_ + kLengthSize, *length)};
  taken_ += kLengthSize + *length;
  return frame;
}

}  // namespace bulkhead::inline io
