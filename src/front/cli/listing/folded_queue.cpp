#include "front/cli/listing/folded_queue.h"

#include <algorithm>
#include <compare>
#include <optional>
#include <string>
#include <utility>

#include "front/console/console.h"

namespace bulkhead::front::inline cli {
namespace {

// By letter, the fields that like jobs have in common, and those that an AlikeJob's numbers decide.
constexpr std::string_view kCommonLetters = "abcdfghlmnqrtuvwxyzBCDEGHIJKLMNOPRTUWX";
constexpr std::string_view kNumberLetters = "ipAFQV";
constexpr char kNameLetter = 'j';

constexpr size_t kPrintedAtOnce = size_t{64} << 10;

bool is_among(std::string_view letters, const Field<api::JobRow>& field) {
  return letters.find(field.letter) != std::string_view::npos;
}

bool is_foldable(const Field<api::JobRow>* field) {
  return field != nullptr && (is_among(kCommonLetters, *field) ||
                              is_among(kNumberLetters, *field) || field->letter == kNameLetter);
}

struct FoldedLine {
  uint32_t row = 0;
  uint32_t place = 0;               // before sorting
  const AlikeJob* alike = nullptr;  // null: the row's own job

  const std::string* own_name() const {
    return alike != nullptr && alike->name ? &*alike->name : nullptr;
  }
};

// A field of kNumberLetters. One `stand_in` serves for all of the like jobs.
api::Cell cell_of(const Field<api::JobRow>& field, const api::JobRow& row, const AlikeJob& alike,
                  JobView& stand_in) {
  if (stand_in.job.spec != row.job().spec) stand_in.job.spec = row.job().spec;
  stand_in.job.id = alike.id;
  stand_in.job.submit_time = alike.submit_time;
  stand_in.priority = alike.priority;
  return field.get({row.context, &stand_in});
}

class FoldedKey {
 public:
  FoldedKey(const SortKey& key, const std::vector<api::JobRow>& rows,
            const std::vector<FoldedLine>& lines)
      : field_(find_field(queue_fields(), key.field)), descending_(key.descending) {
    for (const api::JobRow& row : rows) cells_.push_back(field_->get(row));
    if (!is_among(kNumberLetters, *field_)) return;
    JobView stand_in;
    ranks_.reserve(lines.size());
    for (const FoldedLine& line : lines) {
      ranks_.push_back(line.alike != nullptr
                           ? cell_of(*field_, rows[line.row], *line.alike, stand_in).rank
                           : cells_[line.row].rank);
    }
  }

  std::strong_ordering compare(const FoldedLine& a, const FoldedLine& b) const {
    return descending_ ? ascending(b, a) : ascending(a, b);
  }

 private:
  std::strong_ordering ascending(const FoldedLine& a, const FoldedLine& b) const {
    if (!ranks_.empty() && (a.alike != nullptr || b.alike != nullptr))
      return ranks_[a.place] <=> ranks_[b.place];
    if (const auto order = cells_[a.row].rank <=> cells_[b.row].rank; std::is_neq(order))
      return order;
    const std::string& first = text_of(a);
    const std::string& second = text_of(b);
    return &first == &second ? std::strong_ordering::equal : first <=> second;
  }

  const std::string& text_of(const FoldedLine& line) const {
    const std::string* name = field_->letter == kNameLetter ? line.own_name() : nullptr;
    return name != nullptr ? *name : cells_[line.row].text;
  }

  const Field<api::JobRow>* field_;
  bool descending_;
  std::vector<api::Cell> cells_;  // by row
  std::vector<int64_t> ranks_;    // by place, for kNumberLetters
};

std::vector<FoldedLine> sorted_lines(const std::vector<api::JobRow>& rows, std::string_view order) {
  size_t count = rows.size();
  for (const api::JobRow& row : rows) count += row.view->alike.size();
  std::vector<FoldedLine> lines;
  lines.reserve(count);
  for (uint32_t row = 0; row < rows.size(); ++row) {
    lines.push_back({row, static_cast<uint32_t>(lines.size())});
    for (const AlikeJob& alike : rows[row].view->alike)
      lines.push_back({row, static_cast<uint32_t>(lines.size()), &alike});
  }
  std::vector<FoldedKey> keys;
  for (const SortKey& key : parse_sort_keys(order)) keys.emplace_back(key, rows, lines);
  const auto id_of = [&](const FoldedLine& line) {
    return line.alike != nullptr ? line.alike->id : rows[line.row].job().id;
  };
  const auto precedes = [&](const FoldedLine& a, const FoldedLine& b) {
    for (const FoldedKey& key : keys) {
      if (const auto found = key.compare(a, b); std::is_neq(found)) return std::is_lt(found);
    }
    return id_of(a) < id_of(b);
  };
  if (!std::is_sorted(lines.begin(), lines.end(), precedes))
    std::stable_sort(lines.begin(), lines.end(), precedes);
  return lines;
}

// The line of a row that has like jobs, cut where theirs may differ.
class LinePattern {
 public:
  LinePattern(const Table<api::JobRow>& table, const api::JobRow& row) : table_(table), row_(row) {
    end_ = table.layout.prefix;
    for (size_t column = 0; column < table.fields.size(); ++column) {
      const Field<api::JobRow>& field = *table.fields[column];
      std::string cell;
      table.append_value(cell, column, field.get(row).text);
      if (is_among(kCommonLetters, field)) {
        end_ += cell;
      } else {
        gaps_.push_back({std::exchange(end_, {}), column, std::move(cell)});
      }
    }
    end_ += '\n';
  }

  void append(std::string& text, const AlikeJob& alike, JobView& stand_in) const {
    for (const Gap& gap : gaps_) {
      text += gap.before;
      const Field<api::JobRow>& field = *table_.fields[gap.column];
      if (field.letter != kNameLetter) {
        table_.append_value(text, gap.column, cell_of(field, row_, alike, stand_in).text);
      } else if (alike.name) {
        table_.append_value(text, gap.column, *alike.name);
      } else {
        text += gap.cell;
      }
    }
    text += end_;
  }

 private:
  struct Gap {
    std::string before;
    size_t column;
    std::string cell;  // the row's own
  };

  const Table<api::JobRow>& table_;
  const api::JobRow& row_;
  std::vector<Gap> gaps_;
  std::string end_;
};

}  // namespace

bool can_fold(const Table<api::JobRow>& table, std::string_view order) {
  return std::ranges::all_of(table.fields, is_foldable) &&
         std::ranges::none_of(table.layout.columns, &Column::fits_content) &&
         std::ranges::all_of(parse_sort_keys(order), [](const SortKey& key) {
           return is_foldable(find_field(queue_fields(), key.field));
         });
}

void print_folded(const Table<api::JobRow>& table, const std::vector<api::JobRow>& rows,
                  std::string_view order) {
  std::vector<std::optional<LinePattern>> patterns(rows.size());
  JobView stand_in;
  std::string text;
  for (const FoldedLine& line : sorted_lines(rows, order)) {
    std::optional<LinePattern>& pattern = patterns[line.row];
    if (line.alike == nullptr) {
      text += table.line(rows[line.row]);
    } else {
      if (!pattern) pattern.emplace(table, rows[line.row]);
      pattern->append(text, *line.alike, stand_in);
    }
    if (text.size() < kPrintedAtOnce) continue;
    print(text);
    text.clear();
  }
  print(text);
}

}  // namespace bulkhead::front::inline cli
