#include "sim/sacct_table.h"

#include <algorithm>

#include "base/text.h"
#include "base/time_spec.h"
#include "base/units.h"
#include "model/gres_list.h"
#include "sim/trace.h"
#include "sim/trace_lines.h"

namespace bulkhead {
namespace {

constexpr size_t kTimestampLength = 19;  // 2026-03-01T14:05:00

}  // namespace

Result<SacctTable::Line> SacctTable::take(std::string_view line) {
  if (line.starts_with('#') || line == header_)
    return Line::kNothing;  // files may have been joined
  if (header_.empty()) {
    header_ = line;
    for (const std::string_view name : split(line, '|')) {
      const std::string key = to_lower(trim(name));

      if (key == "jobname" || key == "submitline" || key == "comment" || key == "workdir")
        free_text_.push_back(width_);
      columns_.emplace(key, width_++);
    }
    if (blames_name_ && has({"JobName"})) free_text_ = {columns_.at("jobname")};
    return Line::kHeader;
  }
  row_ = split(line, '|');
  if (row_.size() > width_ && free_text_.size() == 1) {
    const auto first = row_.begin() + free_text_[0];
    const auto last = first + (row_.size() - width_);
    *first = {first->data(), static_cast<size_t>(last->data() + last->size() - first->data())};
    row_.erase(first + 1, last + 1);
  }
  if (row_.size() == width_) return Line::kRow;
  return fail("the header has {} fields, and this line has {}{}", width_, row_.size(),
              row_.size() > width_ && free_text_.size() > 1
                  ? "; if a field holds '|', ask sacct for only one of JobName, Comment, WorkDir "
                    "and SubmitLine"
                  : "");
}

bool SacctTable::has(Names names) const {
  return std::any_of(names.begin(), names.end(),
                     [&](std::string_view name) { return columns_.contains(to_lower(name)); });
}

SacctCell SacctTable::cell(Names names) const {
  for (const std::string_view name : names) {
    const std::string_view value = trim(text(name));
    if (!value.empty() && value != "Unknown" && value != "None") return {name, value};
  }
  return {*names.begin(), ""};
}

std::string_view SacctTable::text(std::string_view name) const {
  const auto column = columns_.find(to_lower(name));
  return column != columns_.end() ? row_[column->second] : "";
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
  if (!time && cell.text.size() == kTimestampLength && cell.text[4] == '-') {
    time = parse_time_spec(cell.text, 0, true);
  }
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

std::optional<uint64_t> read_rounded_megabytes(std::string_view text) {
  if (const auto whole = parse_megabytes(text)) return whole;
  const size_t dot = text.find('.');
  if (dot == std::string_view::npos) return std::nullopt;
  const auto amount = parse_number<double>(text.substr(0, text.size() - 1));
  const auto unit = parse_megabytes(format("1{}", text.back()));
  if (!amount || !unit || !(*amount >= 0 && *amount < 1e9)) return std::nullopt;
  return static_cast<uint64_t>(*amount * static_cast<double>(*unit));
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
    return plain.type.empty() && std::any_of(all.begin(), all.end(), [&](const Counted& other) {
             return other.name == plain.name && !other.type.empty();
           });
  });
  return {};
}

std::string_view tres_amount(std::string_view list, std::string_view name) {
  for (const std::string_view item : split(list, ',')) {
    if (item.starts_with(format("{}=", name))) return item.substr(name.size() + 1);
  }
  return {};
}

}  // namespace bulkhead
