#include "tools/sim/sacct_table.h"

#include <algorithm>

#include "base/text.h"
#include "base/time_spec.h"
#include "base/units.h"
#include "tools/sim/trace.h"
#include "tools/sim/trace_lines.h"

namespace bulkhead::tools::inline sim {
namespace {

constexpr size_t kTimestampLength = 19;    // 2026-03-01T14:05:00
constexpr size_t kLongestColumnName = 32;  // of those that are asked for

// As RFC 4180 has it, within one line.
Result<std::vector<std::string>> split_quoted_cells(std::string_view line, char separator) {
  std::vector<std::string> cells(1);
  bool is_quoted = false;
  for (size_t i = 0; i < line.size(); ++i) {
    if (is_quoted && line.substr(i).starts_with("\"\"")) {
      cells.back() += line[i++];
    } else if (line[i] == '"' && (is_quoted || trim(cells.back()).empty())) {
      is_quoted = !is_quoted;
    } else if (line[i] == separator && !is_quoted) {
      cells.emplace_back();
    } else {
      cells.back() += line[i];
    }
  }
  if (is_quoted) return fail("a quotation mark is not closed");
  return cells;
}

// Such as "1.50G".
std::optional<uint64_t> read_rounded_megabytes(std::string_view text) {
  if (const auto whole = parse_megabytes(text)) return whole;
  const size_t dot = text.find('.');
  if (dot == std::string_view::npos) return std::nullopt;
  const auto amount = parse_number<double>(text.substr(0, text.size() - 1));
  const auto unit = parse_megabytes(format("1{}", text.back()));
  if (!amount || !unit || !(*amount >= 0 && *amount < 1e9)) return std::nullopt;
  return static_cast<uint64_t>(*amount * static_cast<double>(*unit));
}

}  // namespace

Result<> SacctTable::split_row(std::string_view line) {
  if (separator_ == '|' && !header_.starts_with('"')) {
    row_ = split(line, separator_);
    return {};
  }
  BH_LET(unquoted_, split_quoted_cells(line, separator_));
  row_.assign(unquoted_.begin(), unquoted_.end());
  return {};
}

Result<> SacctTable::take_header(std::string_view line) {
  const size_t first = line.find_first_of(line.find('|') != line.npos ? "|" : ",;\t");
  if (first == line.npos && line.find(' ') != line.npos) {
    return fail("expected sacct's header, with '|' between the fields as -P writes it, not {}",
                quote_field(line));
  }
  if (first != line.npos) separator_ = line[first];
  header_ = line;
  columns_.resize(kLongestColumnName + 1);
  BH_TRY(split_row(line));
  for (const std::string_view name : row_) {
    const std::string key = to_lower(trim(name));
    if (key == "jobname" || key == "submitline" || key == "comment" || key == "workdir")
      free_text_.push_back(width_);
    if (key.size() <= kLongestColumnName) columns_[key.size()].emplace_back(trim(name), width_);
    ++width_;
  }
  if (const auto name = column_of("JobName"); name && blames_name_) free_text_ = {*name};
  return {};
}

Result<SacctTable::Line> SacctTable::take(std::string_view line) {
  if (separator_ != '\t' && !header_.empty()) line = trim(line);
  if (line.starts_with('#') || trim(line) == trim(header_))
    return Line::kNothing;  // files may have been joined
  if (header_.empty()) {
    BH_TRY(take_header(line));
    return Line::kHeader;
  }
  BH_TRY(split_row(line));
  if (std::ranges::all_of(row_, [](std::string_view cell) { return trim(cell).empty(); }))
    return Line::kNothing;
  // Commas are at home in other fields too, such as ReqTRES.
  const bool is_as_written = unquoted_.empty();
  if (row_.size() > width_ && free_text_.size() == 1 && is_as_written) {
    const auto first = row_.begin() + free_text_[0];
    const auto last = first + (row_.size() - width_);
    *first = {first->data(), static_cast<size_t>(last->data() + last->size() - first->data())};
    row_.erase(first + 1, last + 1);
  }
  if (row_.size() == width_) {
    if (!is_as_written) BH_TRY(check_is_no_rounded_step());
    return Line::kRow;
  }
  const char* advice = "";
  if (row_.size() > width_ && !is_as_written) {
    advice = "; put a field that holds the separator in quotes, or keep sacct's own '|'";
  } else if (row_.size() > width_ && free_text_.size() > 1) {
    advice =
        "; if a field holds '|', ask sacct for only one of JobName, Comment, WorkDir and "
        "SubmitLine";
  }
  return fail("the header has {} fields, and this line has {}{}", width_, row_.size(), advice);
}

// Only a step has no user.
Result<> SacctTable::check_is_no_rounded_step() const {
  const std::string_view id = cell({"JobID", "JobIDRaw"}).text;
  if (!has({"User"}) || !trim(text("User")).empty() || !parse_number<uint32_t>(id)) return {};
  return fail("job {0} has no User; has a spreadsheet taken the step {0}.0 for a number?", id);
}

std::optional<size_t> SacctTable::column_of(std::string_view name) const {
  if (name.size() >= columns_.size()) return std::nullopt;
  for (const auto& [written, column] : columns_[name.size()]) {
    if (equals_ignoring_case(written, name)) return column;
  }
  return std::nullopt;
}

bool SacctTable::has(Names names) const {
  return std::ranges::any_of(names,
                             [&](std::string_view name) { return column_of(name).has_value(); });
}

SacctCell SacctTable::cell(Names names) const {
  for (const std::string_view name : names) {
    const std::string_view value = trim(text(name));
    if (!value.empty() && value != "Unknown" && value != "None") return {name, value};
  }
  return {*names.begin(), ""};
}

std::string_view SacctTable::text(std::string_view name) const {
  const std::optional<size_t> column = column_of(name);
  return column ? row_[*column] : "";
}

Failure unreadable(const SacctCell& cell, std::string_view expected) {
  return fail("{} must be {}, not {}", cell.name, expected, quote_field(cell.text));
}

Result<uint32_t> read_count(const SacctCell& cell) {
  if (cell.text.empty()) return 0;
  const bool is_scaled = cell.text.ends_with('K');
  const auto count = parse_number<double>(cell.text.substr(0, cell.text.size() - is_scaled));
  const double scaled = count.value_or(-1) * (is_scaled ? 1024 : 1);
  if (scaled >= 0 && scaled <= UINT32_MAX) return static_cast<uint32_t>(scaled);
  return unreadable(cell, "a count");
}

Result<int64_t> read_time(const SacctCell& cell) {
  if (cell.text.empty()) return 0;
  auto time = parse_number<int64_t>(cell.text);
  if (!time && cell.text.size() == kTimestampLength && cell.text[4] == '-')
    time = parse_time_spec(cell.text, 0, true);
  if (time && *time >= 0 && *time <= kLatestTraceTime) return *time;
  return unreadable(cell, "a time such as 2026-03-01T14:05:00, or seconds since 1970");
}

Result<int64_t> read_duration(const SacctCell& cell, int64_t unit) {
  if (const auto count = parse_number<uint32_t>(cell.text)) return *count * unit;
  const size_t dash = cell.text.find('-');
  const bool has_days = dash != std::string_view::npos;
  const auto days = has_days ? parse_number<uint32_t>(cell.text.substr(0, dash)) : 0U;
  const auto parts = split(cell.text.substr(has_days ? dash + 1 : 0), ':');
  bool is_valid = days && (parts.size() == 3 || (parts.size() == 2 && !has_days));
  int64_t seconds = 0;
  for (size_t i = 0; is_valid && i < parts.size(); ++i) {
    const auto count = parse_number<uint32_t>(parts[i]);
    is_valid = count.has_value();
    seconds = seconds * 60 + count.value_or(0);
  }
  if (!is_valid) return unreadable(cell, "a duration such as 1-02:03:04");
  return int64_t{days.value_or(0)} * 86400 + seconds;
}

Result<> read_tres(const SacctCell& cell, uint32_t nodes, Resources& request) {
  for (const std::string_view item : split(cell.text, ',')) {
    const size_t equals = item.find('=');
    if (equals == std::string_view::npos) return unreadable(cell, "a list such as cpu=4,mem=8G");
    const std::string_view name = item.substr(0, equals);
    const std::string_view amount = item.substr(equals + 1);
    if (name == "mem") {
      const auto megabytes = read_rounded_megabytes(amount);
      if (!megabytes) return unreadable({"mem", amount}, "a size");
      if (*megabytes > 0) request.memory_per_node_mb = (*megabytes + nodes - 1) / nodes;
    }
    const bool is_gres = name.starts_with("gres/");
    if (!is_gres && !name.starts_with("license/")) continue;
    auto counted = parse_gres_list(format("{}:{}", name.substr(name.find('/') + 1), amount));
    if (!counted || counted->size() != 1) return unreadable({cell.name, item}, "a name and count");
    Counted& wanted = counted->front();
    if (is_gres) wanted.count = (wanted.count + nodes - 1) / nodes;
    (is_gres ? request.gres : request.licenses).push_back(std::move(wanted));
  }
  // A resource with a type is listed again without it.
  const std::vector<Counted> all = request.gres;
  std::erase_if(request.gres, [&](const Counted& plain) {
    return plain.type.empty() && std::ranges::any_of(all, [&](const Counted& other) {
             return other.name == plain.name && !other.type.empty();
           });
  });
  return {};
}

std::string_view tres_amount(std::string_view list, std::string_view name) {
  for (const std::string_view item : split(list, ',')) {
    if (item.starts_with(name) && item.substr(name.size()).starts_with('='))
      return item.substr(name.size() + 1);
  }
  return {};
}

}  // namespace bulkhead::tools::inline sim
