#include "front/web/http/conversation.h"

#include <algorithm>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_static_buffer.hpp>
#include <boost/beast/http.hpp>
#include <chrono>
#include <exception>
#include <utility>

#include "base/text.h"
#include "front/console/console.h"

namespace bulkhead::front::inline web {
namespace {

namespace http = boost::beast::http;
using IoError = boost::system::error_code;

// The times are for the whole, so a client gains nothing by sending or taking a byte now and then.
constexpr size_t kLongestLine = 8 << 10;
constexpr size_t kLargestHead = 32 << 10;
constexpr std::chrono::seconds kHeadTime(20);  // with the silence before it
constexpr size_t kLargestBody = 8 << 20;
constexpr std::chrono::seconds kBodyTime(60);
constexpr size_t kReplyPiece = 256 << 10;
constexpr std::chrono::seconds kReplyPieceTime(60);
constexpr std::chrono::seconds kLingerTime(5);
// Such a body is outside the quota, so that large ones cannot keep an ordinary job out.
constexpr size_t kSmallBody = 64 << 10;

constexpr std::pair<const char*, const char*> kUsualHeaders[] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
     "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
    {"X-Content-Type-Options", "nosniff"},
    {"Referrer-Policy", "no-referrer"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Cache-Control", "no-store"},
};

// The transport, as a stream for Beast.
class BoundedStream {
 public:
  explicit BoundedStream(WebTransport& transport) : transport_(transport) {}

  void allow(size_t bytes, std::chrono::seconds time) {
    allowance_ = bytes;
    deadline_ = SteadyClock::now() + time;
  }

  template <class Buffers>
  size_t read_some(const Buffers& buffers, IoError& error) {
    const boost::asio::mutable_buffer room =
        boost::asio::buffer(*boost::asio::buffer_sequence_begin(buffers), allowance_);
    const size_t count = allowance_ > 0 ? transport_.read(room.data(), room.size(), deadline_) : 0;
    allowance_ -= count;
    return outcome(count, error);
  }

  template <class Buffers>
  size_t write_some(const Buffers& buffers, IoError& error) {
    piece_.resize(std::min(boost::asio::buffer_size(buffers), kReplyPiece));
    boost::asio::buffer_copy(boost::asio::buffer(piece_), buffers);
    const bool is_sent = transport_.write(piece_, SteadyClock::now() + kReplyPieceTime);
    return outcome(is_sent ? piece_.size() : 0, error);
  }

  // Beast looks for the forms that throw, but does not call them.
  size_t read_some(const auto& buffers);
  size_t write_some(const auto& buffers);

 private:
  static size_t outcome(size_t count, IoError& error) {
    error = count > 0 ? IoError() : boost::asio::error::connection_aborted;
    return count;
  }

  WebTransport& transport_;
  size_t allowance_ = 0;
  Instant deadline_;
  std::string piece_;
};

using InputBuffer = boost::beast::flat_static_buffer<kLargestHead>;

std::string_view fault_in_head(const IoError& error) {
  using enum http::error;
  if (error == bad_method || error == bad_target || error == bad_version)
    return "its first line is not 'METHOD PATH HTTP/1.1'; write a space in the path as %20";
  if (error == bad_field) return "a header is not 'Name: value'";
  if (error == bad_content_length) return "Content-Length is not one number";
  if (error == bad_transfer_encoding) return "Transfer-Encoding is repeated, or beside a length";
  if (error == bad_value || error == bad_line_ending)
    return "a header's value is malformed, or has a CR as a line from a Windows file does";
  return "it is too long, or came too slowly";
}

// One request and its reply.
class HttpExchange {
 public:
  HttpExchange(WebTransport& transport, InputBuffer& input, WebSite& site, RecentCaller& recent)
      : stream_(transport),
        input_(input),
        connection_(transport.connection()),
        gate_(site, connection_, recent) {
    parser_.header_limit(kLargestHead);
    parser_.body_limit(UINT64_MAX);  // until the token has been judged
  }

  // Whether another may follow.
  bool run() {
    stream_.allow(kLargestHead - input_.size(), kHeadTime);
    http::read_header(stream_, input_, parser_, error_);
    if (!parser_.got_some()) return false;
    return send(error_ ? unreadable(400, "head", fault_in_head(error_)) : answer());
  }

 private:
  static WebResponse unreadable(int status, std::string_view part, std::string_view why) {
    return error_response(status, format("Unable to read the request's {}", part), why);
  }

  bool has(http::field name) const { return head_.find(name) != head_.end(); }

  // Whether the next byte begins a request. Beast takes a coding that it does not know for no body.
  bool is_in_step() const {
    return parser_.is_done() && (parser_.chunked() || !has(http::field::transfer_encoding));
  }

  WebResponse answer() {
    const auto too_long = [](int status, std::string_view part) {
      return unreadable(status, part, format("a line may have {} kB", kLongestLine >> 10));
    };
    if (head_.target().size() > kLongestLine) return too_long(414, "path");
    const std::string target(head_.target());
    const std::string method(head_.method_string());
    WebRequest request = parse_web_target(target);
    request.method = method == "HEAD" ? "GET" : method;
    for (const auto& field : head_) {
      const std::string name(field.name_string());
      const std::string value(field.value());
      if (name.size() + value.size() > kLongestLine) return too_long(400, "headers");
      if (value.empty()) continue;
      const auto [entry, is_new] = request.headers.emplace(to_lower(name), value);
      if (!is_new) entry->second += ", " + value;
    }
    try {
      return gate_.answer(std::move(request),
                          [this](WebQuota::Share& memory) { return read_body(memory); });
    } catch (const std::exception& error) {
      print_error("{} {}: {}", method, printable(target), printable(error.what()));
      return error_response(500, "Internal error", "the web server's log has more");
    }
  }

  tl::expected<std::string, WebResponse> read_body(WebQuota::Share& memory) {
    const auto refused = [](int status, std::string_view why) {
      return tl::unexpected(unreadable(status, "body", why));
    };
    const auto too_large = [&] {
      return refused(413, format("it may have {} MB", kLargestBody >> 20));
    };
    const bool is_delete = head_.method() == http::verb::delete_;
    if (is_in_step() || (!is_delete && head_.method() != http::verb::post)) return "";
    if (!head_[http::field::content_encoding].empty())
      return refused(415, "Content-Encoding is not supported");
    if (is_delete && !parser_.content_length()) return refused(411, "it needs a Content-Length");
    const std::string coding(head_[http::field::transfer_encoding]);
    if (has(http::field::transfer_encoding) && to_lower(coding) != "chunked")
      return refused(400, "it needs either one Content-Length or Transfer-Encoding: chunked");
    if (parser_.content_length().value_or(0) > kLargestBody) return too_large();
    if (boost::beast::iequals(head_[http::field::expect], "100-continue"))
      http::write(stream_, http::response<http::empty_body>(http::status::continue_, 11), error_);
    parser_.body_limit(kLargestBody);
    stream_.allow(2 * kLargestBody, kBodyTime);  // with the framing of chunks
    std::string& body = parser_.get().body();
    while (!error_ && !parser_.is_done()) {
      http::read_some(stream_, input_, parser_, error_);
      if (body.size() > kSmallBody) BH_TRY(memory.grow_to(body.size()));
    }
    if (error_ == http::error::body_limit) return too_large();
    if (error_) return refused(400, "it is broken off, malformed or too slow");
    return std::move(body);
  }

  bool send(WebResponse response) {
    const bool is_old = head_.version() < 11;
    const bool goes_on = !error_ && is_in_step() && parser_.keep_alive() &&
                         !connection_.should_close && !(is_old && response.stream);
    http::response<http::string_body> reply;
    reply.result(response.status);
    reply.set(http::field::content_type, response.content_type);
    for (const auto& [name, value] : kUsualHeaders) reply.set(name, value);
    for (const auto& [name, value] : response.headers) reply.set(name, value);
    if (response.status == 401) reply.set(http::field::www_authenticate, "Bearer");
    if (response.status == 503) reply.set(http::field::retry_after, "2");
    if (!goes_on || is_old) reply.set(http::field::connection, goes_on ? "keep-alive" : "close");
    if (response.stream) {
      reply.chunked(!is_old);
    } else {
      reply.content_length(response.body.size());
    }
    reply.body() = std::move(response.body);
    http::response_serializer<http::string_body> serializer(reply);
    const bool wants_body = head_.method() != http::verb::head;
    if (wants_body && !response.stream) {
      http::write(stream_, serializer, error_);
    } else {
      http::write_header(stream_, serializer, error_);
      if (wants_body && !error_ && !send_stream(response, reply.chunked())) return false;
    }
    return goes_on && !error_;
  }

  bool send_stream(const WebResponse& response, bool in_chunks) {
    const auto write = [this](const auto& buffers) {
      // Asio would otherwise cut them into pieces of 64 kB.
      const auto most = [](const IoError& error, size_t) { return error ? 0 : kReplyPiece; };
      boost::asio::write(stream_, buffers, most, error_);
      return !error_;
    };
    const bool is_whole = response.stream([&](std::string_view text) {
      const boost::asio::const_buffer bytes(text.data(), text.size());
      // An empty chunk would mean the end.
      return text.empty() || (in_chunks ? write(http::make_chunk(bytes)) : write(bytes));
    });
    return is_whole && (!in_chunks || write(http::make_chunk_last()));
  }

  BoundedStream stream_;
  InputBuffer& input_;
  WebConnection& connection_;
  WebGate gate_;
  http::request_parser<http::string_body> parser_;
  const http::request_header<>& head_ = parser_.get();
  IoError error_;
};

}  // namespace

void converse(WebTransport& transport, WebSite& site) {
  InputBuffer input;
  RecentCaller recent;
  while (HttpExchange(transport, input, site, recent).run() && !transport.is_stopped()) {
  }
  transport.finish(SteadyClock::now() + kLingerTime);
}

}  // namespace bulkhead::front::inline web
