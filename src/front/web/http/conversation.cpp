// cpp-httplib reads and writes HTTP. Its own sockets would let a client send headers without end,
// or a byte every few seconds, so it is given a stream that has limits.
#include "front/web/http/conversation.h"

#include <httplib.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <exception>
#include <optional>
#include <utility>

#include "base/text.h"
#include "front/console/console.h"

namespace bulkhead {
namespace {

constexpr size_t kLargestHead = 32 << 10;
constexpr size_t kLargestBody = 8 << 20;
constexpr std::chrono::seconds kHeadTime(20);  // with the silence before it
constexpr std::chrono::seconds kBodyTime(60);
constexpr std::chrono::seconds kPieceTime(60);
constexpr size_t kPiece = 256 << 10;
constexpr std::chrono::seconds kLingerTime(5);

const httplib::Headers kSafetyHeaders = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
     "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
    {"X-Content-Type-Options", "nosniff"},
    {"Referrer-Policy", "no-referrer"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
};

class BoundedStream : public httplib::Stream {
 public:
  explicit BoundedStream(WebTransport& transport) : transport_(transport) {}

  void allow(size_t bytes, std::chrono::seconds time) {
    allowance_ = bytes;
    deadline_ = SteadyClock::now() + time;
  }

  ssize_t read(char* bytes, size_t size) override {
    if (allowance_ == 0) return -1;
    if (unread_.empty()) {
      const ssize_t count = transport_.read(buffer_.data(), buffer_.size(), deadline_);
      if (count <= 0) return count;
      unread_ = {buffer_.data(), static_cast<size_t>(count)};
    }
    const size_t count = unread_.copy(bytes, std::min(size, allowance_));
    unread_.remove_prefix(count);
    allowance_ -= count;
    return static_cast<ssize_t>(count);
  }

  ssize_t write(const char* bytes, size_t size) override {
    for (size_t sent = 0; sent < size && !is_broken_; sent += kPiece) {
      is_broken_ = !transport_.write({bytes + sent, std::min(kPiece, size - sent)},
                                     SteadyClock::now() + kPieceTime);
    }
    return is_broken_ ? -1 : static_cast<ssize_t>(size);
  }

  bool is_readable() const override { return true; }
  bool is_writable() const override { return !is_broken_; }
  void get_remote_ip_and_port(std::string&, int&) const override {}
  void get_local_ip_and_port(std::string&, int&) const override {}
  // The library only compares it with FD_SETSIZE.
  socket_t socket() const override { return 0; }

 private:
  WebTransport& transport_;
  std::array<char, 1 << 14> buffer_{};
  std::string_view unread_;
  size_t allowance_ = 0;
  Instant deadline_;
  bool is_broken_ = false;
};

class Conversation : public httplib::Server {
 public:
  Conversation(WebTransport& transport, WebSite& site)
      : stream_(transport), site_(site), visitor_(transport.visitor()) {
    svr_sock_ = 0;  // without one, the library takes itself to be stopping
    set_default_headers(kSafetyHeaders);
    const auto with_body = [this](const httplib::Request&, httplib::Response& out,
                                  const httplib::ContentReader& reader) { respond(out, &reader); };
    Post("/", with_body).Delete("/", with_body);
    set_pre_routing_handler([this](const httplib::Request& in, httplib::Response& out) {
      if (in.method == "POST" || in.method == "DELETE") return HandlerResponse::Unhandled;
      respond(out, nullptr);
      return HandlerResponse::Handled;
    });
    set_post_routing_handler(
        [this](const httplib::Request&, httplib::Response& out) { add_last_headers(out); });
  }

  bool take_request() {
    stream_.allow(kLargestHead, kHeadTime);
    is_in_step_ = false;
    bool is_last = false;
    const bool is_sent =
        process_request(stream_, false, is_last, [this](httplib::Request& in) { take_head(in); });
    gate_.reset();
    visitor_.was_answered = true;
    return is_sent && !is_last && is_in_step_;
  }

 private:
  // Leaves the library nothing to decompress, take apart, cut into ranges or match with a regex.
  void take_head(httplib::Request& in) {
    request_ = {.method = in.method == "HEAD" ? "GET" : in.method,
                .path = std::exchange(in.path, std::string("/")),
                .query = std::move(in.params)};
    for (const auto& [name, value] : in.headers) {
      const auto [entry, is_new] = request_.headers.emplace(to_lower(name), value);
      if (!is_new) entry->second += ", " + value;
    }
    for (const char* name : {"Accept-Encoding", "Content-Type"}) in.headers.erase(name);
    in.ranges.clear();
    takes_chunks_ = in.version != "HTTP/1.0";
    length_ = request_.header("content-length");
    coding_ = request_.header("transfer-encoding");
    is_compressed_ = request_.header("content-encoding").has_value();
    is_in_step_ = !coding_ && length_.value_or("0") == "0";
  }

  tl::expected<std::string, WebResponse> read_body(const httplib::ContentReader* reader) {
    const auto refused = [](int status, const std::string& why) {
      return tl::unexpected(error_response(status, "Unable to read the request's body", why));
    };
    const auto too_large = [&] {
      return refused(413, format("it may have {} MB", kLargestBody >> 20));
    };
    std::string body;
    if (is_in_step_ || reader == nullptr) return body;
    if (is_compressed_) return refused(415, "Content-Encoding is not supported");
    const auto length = parse_number<uint64_t>(length_.value_or(""));
    if (!length && request_.method == "DELETE") return refused(411, "it needs a Content-Length");
    if (coding_ ? length_ || to_lower(*coding_) != "chunked" : !length)
      return refused(400, "it needs either one Content-Length or Transfer-Encoding: chunked");
    if (length > kLargestBody) return too_large();
    stream_.allow(2 * kLargestBody, kBodyTime);
    is_in_step_ = (*reader)([&](const char* bytes, size_t size) {
      return body.append(bytes, size).size() <= kLargestBody;
    });
    if (body.size() > kLargestBody) return too_large();
    if (!is_in_step_) return refused(400, "it is broken off, malformed or too slow");
    return body;
  }

  void respond(httplib::Response& out, const httplib::ContentReader* reader) {
    WebResponse response;
    try {
      response = gate_.emplace(site_, visitor_).answer(request_, [&] { return read_body(reader); });
    } catch (const std::exception& error) {
      print_error("{} {}: {}", request_.method, printable(request_.path), printable(error.what()));
      response = error_response(500, "Internal error", "the web server's log has more");
    }
    out.status = response.status;
    for (const auto& [name, value] : response.headers) out.set_header(name, value);
    if (!response.stream) {
      out.body = std::move(response.body);
      return out.set_header("Content-Type", response.content_type);
    }
    auto provide = [stream = std::move(response.stream)](size_t, httplib::DataSink& sink) {
      // To the library, no bytes mean the end.
      const bool is_whole = stream([&](std::string_view bytes) {
        return bytes.empty() ? sink.is_writable() : sink.write(bytes.data(), bytes.size());
      });
      if (is_whole) sink.done();
      return is_whole;
    };
    if (takes_chunks_) return out.set_chunked_content_provider(response.content_type, provide);
    is_in_step_ = false;
    out.set_content_provider(response.content_type, provide);
  }

  void add_last_headers(httplib::Response& out) const {
    out.headers.erase("Keep-Alive");
    out.headers.erase("Accept-Ranges");
    if (!out.has_header("Cache-Control")) out.set_header("Cache-Control", "no-store");
    if (!is_in_step_ && !out.has_header("Connection")) out.set_header("Connection", "close");
    if (out.status == 401) out.set_header("WWW-Authenticate", "Bearer");
    if (out.status == 503) out.set_header("Retry-After", "2");
  }

  BoundedStream stream_;
  WebSite& site_;
  WebVisitor& visitor_;
  std::optional<WebGate> gate_;
  WebRequest request_;
  std::optional<std::string> length_;
  std::optional<std::string> coding_;
  bool is_compressed_ = false;
  bool takes_chunks_ = true;
  bool is_in_step_ = false;  // the next byte begins a request
};

}  // namespace

void converse(WebTransport& transport, WebSite& site) {
  Conversation conversation(transport, site);
  while (conversation.take_request() && !transport.is_stopped()) {
  }
  transport.finish(SteadyClock::now() + kLingerTime);
}

}  // namespace bulkhead
