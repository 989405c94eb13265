#include "front/web/route.h"

#include <charconv>

#include "base/text.h"

namespace bulkhead::front::inline web {
namespace {

// A percent sign that begins no escape stands for itself.
std::string undo_escapes(std::string_view text, char plus) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    uint8_t byte = 0;
    const bool is_escape =
        text[i] == '%' && i + 2 < text.size() &&
        std::from_chars(&text[i + 1], &text[i + 1] + 2, byte, 16).ptr == &text[i + 1] + 2;
    if (is_escape) {
      plain += static_cast<char>(byte);
      i += 2;
    } else {
      plain += text[i] == '+' ? plus : text[i];
    }
  }
  return plain;
}

std::pair<std::string_view, std::string_view> cut_at(std::string_view text, char mark) {
  const size_t at = text.find(mark);
  return {text.substr(0, at), at == text.npos ? "" : text.substr(at + 1)};
}

}  // namespace

WebRequest parse_web_target(std::string_view target) {
  const auto [path, query] = cut_at(cut_at(target, '#').first, '?');
  WebRequest request{.path = undo_escapes(path, '+')};
  for (const std::string_view parameter : split(query, '&')) {
    const auto [name, value] = cut_at(parameter, '=');
    if (!name.empty()) request.query.emplace(undo_escapes(name, ' '), undo_escapes(value, ' '));
  }
  return request;
}

std::optional<std::string> WebRequest::parameter(const std::string& name) const {
  const auto found = query.find(name);
  return found != query.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<std::string> WebRequest::header(const std::string& lower_case_name) const {
  const auto found = headers.find(lower_case_name);
  return found != headers.end() ? std::optional(found->second) : std::nullopt;
}

void write_web_error(api::Document& out, const RefusalMessage& message, std::string_view detail,
                     std::string_view source) {
  out.text("description", detail.empty() ? message.text : detail);
  out.number("error_number", error_number_of(message.code));
  out.text("error", message.text);
  out.text("source", source);
}

WebResponse error_response(int status, const RefusalMessage& message, std::string_view detail) {
  api::Document out(api::Document::Syntax::kJson);
  out.open_list("errors");
  out.object("", [&] { write_web_error(out, message, detail, "bulkhead"); });
  out.close();
  out.texts("warnings", {});
  return {.status = status, .body = out.finish()};
}

WebResponse error_response(const Refusal& refusal) {
  return error_response(http_status_of(refusal), refusal.message, refusal.detail);
}

int http_status_of(const Refusal& refusal) {
  // Also when no cluster is up, or its socket is closed to the server's user.
  if (refusal.message.code == kNoContact) return 503;
  switch (refusal.kind) {
    case RefusalKind::kInvalid:
      return 400;
    case RefusalKind::kBadToken:
      return 401;
    case RefusalKind::kDenied:
      return 403;
    case RefusalKind::kUnknownJob:
      return 404;
    case RefusalKind::kAlreadyEnded:
      return 409;
    case RefusalKind::kUnavailable:
    case RefusalKind::kInterrupted:
    case RefusalKind::kBusy:
      return 503;
  }
  return 500;
}

}  // namespace bulkhead::front::inline web
