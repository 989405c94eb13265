// Finds a request's route, and lets it pass only with a token that the controller accepts.
#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>

#include "front/web/http/seating.h"
#include "front/web/route.h"

namespace bulkhead {

// What all connections share.
struct WebSite {
  Routes routes;
  std::string state_directory;  // empty: where commands would look
  int stop = -1;                // becomes readable when the server ends
  std::atomic<size_t> endless_streams = 0;
};

// A client is soon told of an outage, unless $BULKHEAD_RETRY_SECONDS asks to wait.
void shorten_patience(Session& session);

// One for each request, and it lasts until the response has been sent.
class WebGate {
 public:
  // Is called only for a request that has passed, so that strangers cannot fill the memory.
  using ReadBody = std::function<tl::expected<std::string, WebResponse>()>;

  WebGate(WebSite& site, WebVisitor& visitor) : site_(site), visitor_(visitor) {}
  WebGate(const WebGate&) = delete;
  ~WebGate();

  WebResponse answer(WebRequest request, const ReadBody& read_body);

 private:
  WebResponse pass(const Route& route, WebRequest request, const ReadBody& read_body);

  WebSite& site_;
  WebVisitor& visitor_;
  bool is_endless_ = false;
  std::optional<Session> session_;
  std::optional<WebCall> call_;
};

}  // namespace bulkhead
