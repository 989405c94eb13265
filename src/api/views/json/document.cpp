#include "api/views/json/document.h"

#include <array>
#include <charconv>
#include <cmath>
#include <cstring>
#include <utility>

#include "base/format.h"
#include "base/text.h"

namespace bulkhead::api::inline views {
namespace {

constexpr std::string_view kUsualIndent = "                                ";
// For a line's comma, line end, quotes and colon, and for an indent that is copied whole.
constexpr size_t kLineRoom = 8 + kUsualIndent.size();
constexpr size_t kRoomAhead = 4096;
constexpr size_t kLongestScalar = 20;

constexpr std::array<bool, 256> kStandsForItself = [] {
  std::array<bool, 256> table{};
  for (size_t byte = ' '; byte <= '~'; ++byte) table[byte] = byte != '"' && byte != '\\';
  return table;
}();

// Beyond what JSON demands: what drives terminals, and what YAML forbids or takes for a line end.
bool needs_escape(char32_t code) {
  return code < 0x20 || (code >= 0x7F && code < 0xA0) || code == 0x2028 || code == 0x2029 ||
         (code >= kReplacement && code <= 0xFFFF);
}

[[gnu::always_inline]] inline char* put(char* at, std::string_view text) {
  return text.empty() ? at
                      : static_cast<char*>(std::memcpy(at, text.data(), text.size())) + text.size();
}

// A copy of a fixed size costs no call.
[[gnu::always_inline]] inline char* put_new_line(char* at, size_t depth) {
  const size_t width = Document::kIndentWidth * depth;
  *at++ = '\n';
  std::memcpy(at, kUsualIndent.data(), kUsualIndent.size());
  if (width > kUsualIndent.size()) std::memset(at, ' ', width);
  return at + width;
}

}  // namespace

// The buffer is written through a pointer, as std::string's appends cost more than their bytes.
[[gnu::always_inline]] inline char* Document::room_for(size_t size) {
  if (buffer_.size() - size_ < size) [[unlikely]]
    buffer_.resize(size_ + size + kRoomAhead);
  return buffer_.data() + size_;
}

[[gnu::always_inline]] inline char* Document::begin_item(std::string_view name, size_t size) {
  const size_t depth = levels_.size();
  char* at = room_for(kLineRoom + kIndentWidth * depth + name.size() + size);
  const bool is_first = std::exchange(levels_.back().is_empty, false);
  const bool is_in_list = levels_.back().is_list;
  if (!is_json_) {
    at = put_new_line(at, depth - 1);
    return is_in_list ? put(at, "- ") : put(put(at, name), ": ");
  }
  if (!is_first) *at++ = ',';
  at = put_new_line(at, depth);
  if (is_in_list) return at;
  *at++ = '"';
  return put(put(at, name), "\": ");
}

[[gnu::always_inline]] inline std::string_view Document::reach(std::string_view path) {
  const bool stays = levels_.back().name_size == 0 && path.find('/') == path.npos;
  return stays ? path : change_objects(path);
}

[[gnu::always_inline]] inline void Document::write_flag(std::string_view name, bool value) {
  char* at = begin_item(name, kLongestScalar);
  end_at(value ? put(at, "true") : put(at, "false"));
}

[[gnu::always_inline]] inline void Document::write_number(std::string_view name,
                                                          std::optional<int64_t> value) {
  char* at = begin_item(name, kLongestScalar);
  end_at(value ? std::to_chars(at, at + kLongestScalar, *value).ptr : put(at, "null"));
}

Document::Document(Syntax syntax) : is_json_(syntax == Syntax::kJson), levels_(1) {
  append(is_json_ ? "{" : "%YAML 1.1\n---");
}

void Document::close() {
  while (levels_.back().name_size != 0) pop();
  pop();
  if (levels_.empty()) append(is_json_ ? "\n" : "\n...\n");
}

std::string Document::finish() {
  close();
  return take();
}

std::string Document::take() {
  buffer_.resize(std::exchange(size_, 0));
  return std::exchange(buffer_, {});
}

std::string_view Document::take_piece(size_t least) {
  return {buffer_.data(), size_ >= least ? std::exchange(size_, 0) : 0};
}

void Document::text(std::string_view path, std::string_view value) {
  char* at = begin_item(reach(path), value.size() + 2);
  *at++ = '"';
  size_t done = 0;
  for (; done < value.size() && kStandsForItself[static_cast<uint8_t>(value[done])]; ++done)
    *at++ = value[done];
  if (done < value.size()) {
    end_at(at);
    append_escaped(value.substr(done));
    at = room_for(1);
  }
  *at++ = '"';
  end_at(at);
}

void Document::texts(std::string_view path, const std::vector<std::string>& values) {
  open_list(path);
  for (const std::string& value : values) text("", value);
  close();
}

void Document::word(std::string_view path, std::string_view value) {
  open_list(path);
  text("", value);
  pop();
}

void Document::number(std::string_view path, std::optional<int64_t> value) {
  write_number(reach(path), value);
}

void Document::flag(std::string_view path, bool value) { write_flag(reach(path), value); }

void Document::triple(std::string_view path, std::optional<int64_t> value, bool is_infinite) {
  push(reach(path), {});
  write_flag("set", value.has_value());
  write_flag("infinite", is_infinite);
  write_number("number", value.value_or(0));
  pop();
}

void Document::real(std::string_view path, std::optional<double> value) {
  literal(path, value && std::isfinite(*value) ? format("{:.6f}", *value) : "null");
}

void Document::literal(std::string_view path, std::string_view value) {
  end_at(put(begin_item(reach(path), value.size()), value));
}

void Document::open(std::string_view path, bool is_list) {
  push(reach(path), {.is_list = is_list});
}

std::string_view Document::change_objects(std::string_view path) {
  size_t kept = levels_.size();
  size_t name_start = implied_.size();
  for (; levels_[kept - 1].name_size != 0; --kept) name_start -= levels_[kept - 1].name_size;
  size_t slash = path.find('/');
  const auto go_down = [&] {
    path.remove_prefix(slash + 1);
    slash = path.find('/');
  };
  for (; kept < levels_.size() && slash == levels_[kept].name_size &&
         path.starts_with(std::string_view(implied_).substr(name_start, slash));
       ++kept) {
    name_start += slash;
    go_down();
  }
  while (levels_.size() > kept) pop();
  for (; slash != path.npos; go_down()) {
    implied_.append(path.substr(0, slash));
    push(path.substr(0, slash), {.name_size = static_cast<uint32_t>(slash)});
  }
  return path;
}

void Document::push(std::string_view name, Level level) {
  char* at = begin_item(name, 1);
  if (is_json_) {
    *at++ = level.is_list ? '[' : '{';
  } else {
    --at;  // no space ends a line
  }
  end_at(at);
  levels_.push_back(level);
}

void Document::pop() {
  const Level level = levels_.back();
  levels_.pop_back();
  if (level.name_size != 0) implied_.erase(implied_.size() - level.name_size);
  char* at = room_for(kLineRoom + kIndentWidth * levels_.size());
  if (is_json_) {
    if (!level.is_empty) at = put_new_line(at, levels_.size());
    *at++ = level.is_list ? ']' : '}';
  } else if (level.is_empty) {
    at = put(at, level.is_list ? " []" : " {}");
  }
  end_at(at);
}

void Document::append(std::string_view text) { end_at(put(room_for(text.size()), text)); }

void Document::append_escaped(std::string_view text) {
  while (!text.empty()) {
    const char* start = text.data();
    const char32_t code = take_character(text);
    if (code == '\n' || code == '\t') {
      append(code == '\n' ? "\\n" : "\\t");
    } else if (needs_escape(code)) {
      append(format("\\u{:04x}", static_cast<uint32_t>(code)));
    } else {
      if (code == '"' || code == '\\') append("\\");
      append({start, text.data()});
    }
  }
}

}  // namespace bulkhead::api::inline views
