// Finds a request's route, and lets it pass only with a token that the controller accepts.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "front/web/http/connection.h"
#include "front/web/http/quota.h"
#include "front/web/http/session_pool.h"
#include "front/web/route.h"

namespace bulkhead::front::inline web {

WebQuota make_stream_quota();
WebQuota make_body_quota();

// What all connections share.
struct WebSite {
  Routes routes;
  std::string state_directory;  // empty: where commands would look
  int stop = -1;                // becomes readable when the server ends
  WebQuota streams = make_stream_quota();
  WebQuota body_bytes = make_body_quota();
  SessionPool sessions;
};

// A client is soon told of an outage, unless $BULKHEAD_RETRY_SECONDS asks to wait.
void shorten_patience(api::Session& session);

// Whom the controller last took a connection's client for.
struct RecentCaller {
  std::string token;
  CallerView caller;
  Instant stale;
};

// One for each request, and it lasts until the response has been sent.
class WebGate {
 public:
  // Is called only for a request that has passed, so that strangers cannot fill the memory.
  using ReadBody = std::function<tl::expected<std::string, WebResponse>(WebQuota::Share&)>;

  WebGate(WebSite& site, WebConnection& connection, RecentCaller& recent)
      : site_(site), connection_(connection), recent_(recent) {}
  WebGate(const WebGate&) = delete;
  ~WebGate();

  WebResponse answer(WebRequest request, const ReadBody& read_body);

 private:
  WebResponse pass(const Route& route, WebRequest request, const ReadBody& read_body);

  WebSite& site_;
  WebConnection& connection_;
  RecentCaller& recent_;
  std::optional<WebQuota::Share> stream_;
  std::optional<WebQuota::Share> body_bytes_;
  SessionPool::Loan session_;
  std::optional<WebCall> call_;
};

}  // namespace bulkhead::front::inline web
