#include "api/views/json/document.h"

#include <cmath>

#include "base/format.h"
#include "base/text.h"

namespace bulkhead::api::inline views {
namespace {

// Beyond what JSON demands: what drives terminals, and what YAML forbids or takes for a line end.
bool needs_escape(char32_t code) {
  return code < 0x20 || (code >= 0x7F && code < 0xA0) || code == 0x2028 || code == 0x2029 ||
         (code >= kReplacement && code <= 0xFFFF);
}

std::string quoted_text(std::string_view text) {
  std::string result = "\"";
  while (!text.empty()) {
    const char* start = text.data();
    const char32_t code = take_character(text);
    if (code == '\n' || code == '\t') {
      result += code == '\n' ? "\\n" : "\\t";
    } else if (needs_escape(code)) {
      result += format("\\u{:04x}", static_cast<uint32_t>(code));
    } else {
      if (code == '"' || code == '\\') result += '\\';
      result.append(start, text.data());
    }
  }
  return result += '"';
}

}  // namespace

Document::Document(Syntax syntax)
    : is_json_(syntax == Syntax::kJson), levels_(1), written_(is_json_ ? "{" : "%YAML 1.1\n---") {}

void Document::close() {
  while (!levels_.back().implied_by.empty()) pop();
  pop();
  if (levels_.empty()) written_ += is_json_ ? "\n" : "\n...\n";
}

std::string Document::finish() {
  close();
  return take();
}

void Document::text(std::string_view path, std::string_view value) {
  literal(path, quoted_text(value));
}

void Document::texts(std::string_view path, const std::vector<std::string>& values) {
  open_list(path);
  for (const std::string& value : values) text("", value);
  close();
}

void Document::number(std::string_view path, std::optional<int64_t> value) {
  literal(path, value ? std::to_string(*value) : "null");
}

void Document::real(std::string_view path, std::optional<double> value) {
  literal(path, value && std::isfinite(*value) ? format("{:.6f}", *value) : "null");
}

void Document::open(std::string_view path, bool is_list) {
  go_to(path);
  push({.is_list = is_list});
}

void Document::literal(std::string_view path, std::string_view value) {
  go_to(path);
  if (!is_json_ || !levels_.back().is_list) written_ += ' ';
  written_ += value;
}

void Document::go_to(std::string_view path) {
  size_t kept = levels_.size();
  while (!levels_[kept - 1].implied_by.empty()) --kept;
  const auto first_name = [&] { return path.substr(0, path.find('/')); };
  const auto goes_on = [&] { return first_name().size() < path.size(); };
  for (; kept < levels_.size() && goes_on() && levels_[kept].implied_by == first_name(); ++kept)
    path.remove_prefix(first_name().size() + 1);
  while (levels_.size() > kept) pop();
  for (; goes_on(); path.remove_prefix(first_name().size() + 1)) {
    begin_item(first_name());
    push({.implied_by = std::string(first_name())});
  }
  begin_item(path);
}

void Document::begin_item(std::string_view name) {
  Level& level = levels_.back();
  if (is_json_ && !level.is_empty) written_ += ',';
  level.is_empty = false;
  new_line(levels_.size() - (is_json_ ? 0 : 1));
  if (level.is_list) {
    if (!is_json_) written_ += '-';
    return;
  }
  const std::string_view quote = is_json_ ? "\"" : "";
  written_.append(quote).append(name).append(quote).append(":");
}

void Document::push(Level level) {
  if (is_json_)
    written_.append(levels_.back().is_list ? "" : " ").append(level.is_list ? "[" : "{");
  levels_.push_back(std::move(level));
}

void Document::pop() {
  const Level& level = levels_.back();
  if (is_json_) {
    if (!level.is_empty) new_line(levels_.size() - 1);
    written_ += level.is_list ? ']' : '}';
  } else if (level.is_empty) {
    written_ += level.is_list ? " []" : " {}";
  }
  levels_.pop_back();
}

void Document::new_line(size_t depth) { written_.append("\n").append(2 * depth, ' '); }

}  // namespace bulkhead::api::inline views
