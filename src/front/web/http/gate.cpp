#include "front/web/http/gate.h"

#include <chrono>
#include <vector>

#include "base/environment.h"
#include "base/scanning.h"
#include "base/text.h"
#include "model/lists.h"
#include "wire/state_paths.h"

namespace bulkhead::front::inline web {
namespace {

constexpr std::chrono::seconds kOutagePatience(2);
constexpr std::chrono::seconds kCallerLasts(1);
// A quarter of the connections.
constexpr size_t kMostStreams = 128;
constexpr size_t kMostStreamsPerUser = 16;
// Without these, the largest body on every connection would take 4 GB.
constexpr size_t kMostBodyMegabytes = 512;
constexpr size_t kMostBodyMegabytesPerUser = 128;

std::vector<std::string_view> segments_of(std::string_view path) {
  std::vector<std::string_view> segments = split(path, '/');
  std::erase(segments, "");
  return segments;
}

std::optional<std::map<std::string, std::string>> match_path(
    std::string_view pattern, const std::vector<std::string_view>& segments) {
  std::map<std::string, std::string> captures;
  for (const std::string_view segment : segments) {
    if (!take_prefix(pattern, "/")) return std::nullopt;
    if (pattern.starts_with('{')) {
      const std::string_view name = take_until(pattern, "/");
      captures.emplace(name.substr(1, name.size() - 2), segment);
    } else if (!take_prefix(pattern, segment)) {
      return std::nullopt;
    }
  }
  if (!pattern.empty() && pattern != "/") return std::nullopt;
  return captures;
}

// A path's second segment is its version.
WebResponse unknown_path(const Routes& routes, std::vector<std::string_view> segments) {
  std::vector<std::string> versions;
  for (const Route& route : routes) {
    const std::vector<std::string_view> wanted = segments_of(route.path);
    if (wanted.size() < 3 || segments.size() < 3) continue;
    segments[1] = wanted[1];
    if (match_path(route.path, segments) && !holds(versions, wanted[1]))
      versions.emplace_back(wanted[1]);
  }
  if (versions.empty()) return error_response(404, "Unknown path", "/openapi/v3 lists the paths");
  return error_response(404, "Unknown version", "this path is served in " + join(versions, ", "));
}

api::Answer<std::string> token_of(const WebRequest& request) {
  constexpr std::string_view kScheme = "Bearer ";
  const std::string own(trim(request.header("x-slurm-user-token").value_or("")));
  const std::string authorization = request.header("authorization").value_or("");
  std::string bearer;
  if (equals_ignoring_case(authorization.substr(0, kScheme.size()), kScheme))
    bearer = trim(authorization.substr(kScheme.size()));
  const auto unknown = [](const char* why) {
    return refuse("Authentication failure", why, RefusalKind::kBadToken);
  };
  // A request without a token would be taken for one of the server's own user.
  if (own.empty() && bearer.empty()) {
    return unknown(
        "send a token from 'scontrol token' as X-SLURM-USER-TOKEN or as Authorization: Bearer");
  }
  if (!own.empty() && !bearer.empty() && own != bearer)
    return unknown("X-SLURM-USER-TOKEN and Authorization hold different tokens");
  return own.empty() ? bearer : own;
}

// Asking first would double what a small request costs the agent and the controller.
api::Answer<CallerView> ask_for_caller(api::Session& session, std::string token,
                                       RecentCaller& recent, bool may_recall) {
  session.use_token(token);
  const Instant now = SteadyClock::now();
  if (may_recall && now < recent.stale && token == recent.token) return recent.caller;
  recent = {};
  BH_LET(CallerView caller, session.ask<CallerView>(Observation{ShowCaller{}}));
  recent = {std::move(token), caller, now + kCallerLasts};
  return caller;
}

// As in Slurm, whoever may make tokens for others may also act for them.
api::Answer<CallerView> identify(api::Session& session, const WebRequest& request,
                                 RecentCaller& recent, bool may_recall) {
  BH_LET(std::string token, token_of(request));
  BH_LET(CallerView caller, ask_for_caller(session, std::move(token), recent, may_recall));
  const std::string user = request.header("x-slurm-user-name").value_or("");
  if (user.empty() || user == caller.name) return caller;
  auto issued = session.ask<IssuedToken>(Observation{IssueToken{.user = user}});
  if (!issued && http_status_of(issued.error()) >= 500) return tl::unexpected(issued.error());
  if (!issued || issued->text.empty()) {
    return refuse("Authentication failure",
                  format("the token is {}'s, and cannot act for {}, whom X-SLURM-USER-NAME names",
                         caller.name, user),
                  RefusalKind::kBadToken);
  }
  session.use_token(std::move(issued->text));
  return session.ask<CallerView>(Observation{ShowCaller{}});
}

}  // namespace

WebQuota make_stream_quota() {
  const char* title = "Too many streams";
  return {
      {kMostStreamsPerUser,
       error_response(429, title, format("a user may have {} open at once", kMostStreamsPerUser))},
      {kMostStreams, error_response(503, title, format("{} may be open at once", kMostStreams))}};
}

WebQuota make_body_quota() {
  const auto limit = [](size_t megabytes, int status, const char* whose) {
    const std::string why = format("those of {} may hold {} MB at once", whose, megabytes);
    return WebQuota::Limit{megabytes << 20, error_response(status, "Too many large requests", why)};
  };
  return {limit(kMostBodyMegabytesPerUser, 429, "one user"),
          limit(kMostBodyMegabytes, 503, "all users")};
}

void shorten_patience(api::Session& session) {
  if (!get_variable("BULKHEAD_RETRY_SECONDS")) session.set_patience(kOutagePatience);
}

WebGate::~WebGate() {
  connection_.is_endless = false;
  if (call_) connection_.set_grace(kGraceForRequest);
}

WebResponse WebGate::answer(WebRequest request, const ReadBody& read_body) {
  const std::vector<std::string_view> segments = segments_of(request.path);
  std::vector<std::string> allowed;
  for (const Route& route : site_.routes) {
    auto captures = match_path(route.path, segments);
    if (!captures) continue;
    if (route.method == request.method) {
      request.captures = std::move(*captures);
      if (route.handle_public) return route.handle_public(request);
      return pass(route, std::move(request), read_body);
    }
    if (!holds(allowed, route.method)) allowed.push_back(route.method);
  }
  if (allowed.empty()) return unknown_path(site_.routes, segments);
  WebResponse response =
      error_response(405, "Unknown method", "this path takes " + join(allowed, ", "));
  response.headers.emplace_back("Allow", join(allowed, ", "));
  return response;
}

WebResponse WebGate::pass(const Route& route, WebRequest request, const ReadBody& read_body) {
  const std::string& state = site_.state_directory;
  session_ = site_.sessions.borrow(state.empty() ? find_state_directory() : state);
  api::Session& session = *session_;
  shorten_patience(session);
  session.interrupt_on(site_.stop);
  api::Answer<CallerView> caller = identify(session, request, recent_, route.only_relays);
  if (!caller) return error_response(caller.error());
  connection_.has_shown_token = true;
  connection_.set_grace(kGraceAfterToken);
  if (route.is_endless) {
    auto counted = stream_.emplace(site_.streams, caller->uid).grow_to(1);
    if (!counted) return std::move(counted.error());
    connection_.is_endless = true;
  }
  auto body = read_body(body_bytes_.emplace(site_.body_bytes, caller->uid));
  if (!body) return std::move(body.error());
  request.body = std::move(*body);
  WebCall& call = call_.emplace(WebCall{std::move(request), session, std::move(*caller)});
  api::Answer<WebResponse> response = route.handle(call);
  return response ? std::move(*response) : error_response(response.error());
}

}  // namespace bulkhead::front::inline web
