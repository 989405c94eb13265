#include "front/cli/listing/columns.h"

#include <algorithm>

#include "base/scanning.h"
#include "base/text.h"

namespace bulkhead::front::inline cli {
namespace {

constexpr size_t kNamedColumnWidth = 20;

// No digits are a width of 0.
Result<size_t> take_width(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  if (digits.empty()) return 0;
  const auto width = parse_number<size_t>(digits);
  if (!width || *width > kWidestColumn)
    return fail("Invalid column width {}: the most is {}", digits, kWidestColumn);
  return *width;
}

void append_padded(std::string& line, const Column& column, std::string_view text) {
  const size_t start = line.size();
  const size_t width = std::max(column.width, text.size());
  line.append(width + column.suffix.size(), ' ');
  std::ranges::copy(text, &line[start + (column.right_aligned ? width - text.size() : 0)]);
  if (column.suffix != " ") std::ranges::copy(column.suffix, &line[start + width]);
}

Result<> take_shape(std::string_view& text, Column& column) {
  column.right_aligned = take_prefix(text, ".");
  column.fits_content = take_prefix(text, "#");
  BH_LET(column.width, take_width(text));
  return {};
}

}  // namespace

Result<ColumnFormat> parse_letter_format(std::string_view text) {
  ColumnFormat parsed;
  for (std::string_view rest = text; !rest.empty();) {
    if (!take_prefix(rest, "%") || rest.starts_with('%')) {
      (parsed.columns.empty() ? parsed.prefix : parsed.columns.back().suffix) += rest.front();
    } else {
      Column& column = parsed.columns.emplace_back();
      BH_TRY(take_shape(rest, column));
      if (rest.empty()) return fail("The format \"{}\" ends before its last field's letter", text);
      column.field = rest.substr(0, 1);
    }
    rest.remove_prefix(1);
  }
  return parsed;
}

Result<ColumnFormat> parse_named_format(std::string_view text) {
  ColumnFormat parsed;
  for (std::string_view item : split(text, ',')) {
    // Open OnDemand sends a list that begins with a space and a comma.
    if (trim(item).empty()) continue;
    Column& column = parsed.columns.emplace_back();
    column.field = take_until(item, ":");
    column.width = kNamedColumnWidth;
    if (take_prefix(item, ":")) BH_TRY(take_shape(item, column));
    column.suffix = item;
  }
  return parsed;
}

Result<ColumnFormat> parse_account_format(std::string_view text) {
  ColumnFormat parsed;
  for (const std::string_view piece : split(text, ',')) {
    for (const std::string_view word : split_words(piece)) {
      Column& column = parsed.columns.emplace_back();
      column.field = word.substr(0, word.find('%'));
      std::string_view rest = word.substr(column.field.size());
      if (!take_prefix(rest, "%")) continue;
      column.right_aligned = !take_prefix(rest, "-");
      BH_LET(column.width, take_width(rest));
      if (!rest.empty()) return fail("Invalid width in the field \"{}\"", word);
    }
  }
  return parsed;
}

Column spaced_column(Column column, int width) {
  if (column.width == 0) {
    column.width = std::abs(width);
    column.right_aligned = width > 0;
  }
  column.suffix = ' ';
  return column;
}

void append_cell(std::string& line, const Column& column, std::string_view text, bool mark_cut) {
  if ((column.width == 0 || text.size() <= column.width) && is_plain(text))
    return append_padded(line, column, text);
  std::string shown = printable(text);
  if (column.width != 0 && shown.size() > column.width) {
    size_t kept = column.width - (mark_cut ? 1 : 0);
    // Half a UTF-8 character would make the whole listing invalid text.
    while (kept > 0 && (static_cast<unsigned char>(shown[kept]) & 0xC0) == 0x80) --kept;
    shown.resize(kept);
    if (mark_cut) shown += '+';
  }
  append_padded(line, column, shown);
}

std::string name_grid(const std::vector<std::string>& names) {
  constexpr size_t kPerLine = 4;
  std::string text;
  for (size_t i = 1; i <= names.size(); ++i)
    text += format("{:<20}{}", names[i - 1], i % kPerLine == 0 || i == names.size() ? "\n" : "");
  return text;
}

std::vector<SortKey> parse_sort_keys(std::string_view text) {
  std::vector<SortKey> keys;
  for (std::string_view item : split(text, ',')) {
    const bool descending = !take_prefix(item, "+") && take_prefix(item, "-");
    if (!item.empty()) keys.push_back({std::string(item), descending});
  }
  return keys;
}

}  // namespace bulkhead::front::inline cli
