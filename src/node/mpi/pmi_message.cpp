#include "node/mpi/pmi_message.h"

#include <algorithm>

#include "base/text.h"

namespace bulkhead::node::inline mpi {
namespace {

constexpr size_t kLengthWidth = 6;
constexpr size_t kLongestQuote = 60;

Failure malformed(std::string_view flaw, std::string_view text) {
  return fail("{} in \"{}\"", flaw, printable(text.substr(0, kLongestQuote)));
}

// The command is one field among the others. "mcmd" starts a request of several lines.
Result<PmiMessage> with_command(PmiMessage message, std::string_view text) {
  const auto field = std::ranges::find_if(
      message.fields, [](const auto& f) { return f.first == "cmd" || f.first == "mcmd"; });
  if (field == message.fields.end() || field->second.empty()) return malformed("no command", text);
  message.command = std::move(field->second);
  message.fields.erase(field);
  return message;
}

Result<PmiMessage> parse_line(std::string_view line) {
  PmiMessage message;
  for (size_t start = 0; (start = line.find_first_not_of(' ', start)) != line.npos;) {
    const std::string_view rest = line.substr(start);
    // Free text comes last, and may hold spaces.
    const bool is_text = rest.starts_with("message=") || rest.starts_with("error_msg=") ||
                         (rest.starts_with("value=") && message.find("key"));
    const std::string_view word = is_text ? rest : rest.substr(0, rest.find(' '));
    const size_t sign = word.find('=');
    if (sign == word.npos || sign == 0) return malformed("a word that is not KEY=VALUE", line);
    message.fields.emplace_back(word.substr(0, sign), word.substr(sign + 1));
    start += word.size();
  }
  return with_command(std::move(message), line);
}

Result<PmiMessage> parse_body(std::string_view body) {
  PmiMessage message;
  for (size_t at = 0; at < body.size(); ++at) {
    const size_t sign = body.find_first_of("=;", at);
    if (sign == body.npos || sign == at || body[sign] != '=')
      return malformed("a field that is not KEY=VALUE", body);
    std::string& value = message.fields.emplace_back(body.substr(at, sign - at), "").second;
    for (at = sign + 1; at < body.size(); ++at) {
      if (body.substr(at, 2) == ";;") {
        ++at;
      } else if (body[at] == ';') {
        break;
      }
      value += body[at];
    }
    if (at == body.size()) return malformed("a field without its \";\"", body);
  }
  return with_command(std::move(message), body);
}

Failure too_long() { return fail("a request of more than {} bytes", kLongestPmiMessage); }

}  // namespace

std::optional<std::string_view> PmiMessage::find(std::string_view key) const {
  for (const auto& [name, value] : fields) {
    if (name == key) return value;
  }
  return std::nullopt;
}

Result<std::optional<PmiMessage>> take_pmi_message(std::string_view& bytes, PmiVersion version) {
  if (version == PmiVersion::kOne) {
    const std::string_view line = bytes.substr(0, bytes.find('\n'));
    if (line.size() > kLongestPmiMessage) return too_long();
    if (line.size() == bytes.size()) return std::nullopt;
    bytes.remove_prefix(line.size() + 1);
    return parse_line(line);
  }
  if (bytes.size() < kLengthWidth) return std::nullopt;
  const auto length = parse_number<size_t>(trim(bytes.substr(0, kLengthWidth)));
  if (!length) return malformed("no length", bytes.substr(0, kLengthWidth));
  if (*length > kLongestPmiMessage) return too_long();
  if (bytes.size() < kLengthWidth + *length) return std::nullopt;
  BH_LET(PmiMessage message, parse_body(bytes.substr(kLengthWidth, *length)));
  bytes.remove_prefix(kLengthWidth + *length);
  return message;
}

std::string format_pmi_message(const PmiMessage& message, PmiVersion version) {
  std::string text = "cmd=" + message.command;
  if (version == PmiVersion::kOne) {
    for (const auto& [key, value] : message.fields) text += " " + key + "=" + value;
    return text + "\n";
  }
  for (const auto& [key, value] : message.fields) {
    text += ";" + key + "=";
    for (const char c : value) text.append(c == ';' ? 2 : 1, c);
  }
  return format("{:<{}}{};", text.size() + 1, kLengthWidth, text);
}

}  // namespace bulkhead::node::inline mpi
