// What a part of the web server gives to have a path served. Each connection has a thread of its
// own, so handlers may block, and run beside each other.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "api/session/session.h"
#include "api/views/json/document.h"

namespace bulkhead::front::inline web {

inline constexpr const char* kJsonType = "application/json";

struct WebRequest {
  std::string method;
  std::string path;
  std::multimap<std::string, std::string> query;
  std::map<std::string, std::string> headers;   // by names in lower case
  std::map<std::string, std::string> captures;  // "/job/{id}" gives "id"
  std::string body;

  std::optional<std::string> parameter(const std::string& name) const;
  std::optional<std::string> header(const std::string& lower_case_name) const;
};

// A request whose token the controller has accepted.
struct WebCall : WebRequest {
  api::Session& session;  // carries the token; gives up with kInterrupted when the server stops
  CallerView caller;
};

// Sends at once. False: the client has gone or is too slow, or the server is stopping.
using SendBytes = std::function<bool(std::string_view)>;

struct WebResponse {
  int status = 200;
  std::string content_type = kJsonType;
  std::string body;
  // Cache-Control is "no-store" unless it is given here.
  std::vector<std::pair<std::string, std::string>> headers;
  // In place of `body`. It is called once, after the headers have gone, and the WebCall lasts until
  // it returns. False breaks the connection, so that a part is not taken for the whole.
  std::function<bool(const SendBytes&)> stream;
};

struct RouteParameter {
  std::string name;  // of the query, or of a capture
  std::string description;
  std::string type = "string";  // or "integer" or "boolean"
};

struct Route {
  std::string method = "GET";
  std::string path;  // "{name}" stands for one segment
  // A refusal is sent as error_response() makes it.
  std::function<api::Answer<WebResponse>(WebCall&)> handle;
  // In place of `handle`, for what is no secret. It needs no token, and has no way to the cluster.
  std::function<WebResponse(const WebRequest&)> handle_public;
  bool is_endless = false;  // such streams have limits of their own
  // It tells only what the controller has just told the token, and no right depends on the
  // caller. So it may be given the caller of the connection's last request.
  bool only_relays = false;

  // For the OpenAPI description, which leaves out a route without a summary.
  std::string summary;
  std::vector<RouteParameter> parameters;
  std::string request_schema;  // JSON text: an OpenAPI 3.0 schema object
  std::string reply_type = kJsonType;
  std::string reply_schema;
};

using Routes = std::vector<Route>;

// The path and the query of a request's first line, with their escapes undone.
WebRequest parse_web_target(std::string_view target);

// {"errors": [{"error": message, "description": detail, ...}], "warnings": []}
WebResponse error_response(int status, const RefusalMessage& message, std::string_view detail = "");
WebResponse error_response(const Refusal& refusal);
int http_status_of(const Refusal& refusal);
// The members of one error.
void write_web_error(api::Document& out, const RefusalMessage& message, std::string_view detail,
                     std::string_view source);

}  // namespace bulkhead::front::inline web
