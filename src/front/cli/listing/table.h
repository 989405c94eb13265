// Fields describe what can be shown of a row. A table is a choice of them, laid out in columns.
#pragma once

#include <algorithm>
#include <numeric>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "api/views/cells.h"
#include "base/text.h"
#include "front/cli/listing/columns.h"
#include "front/cli/listing/row_order.h"
#include "front/console/console.h"

namespace bulkhead::front::inline cli {

template <class Row>
struct Field {
  char letter = 0;
  std::string_view name;
  std::string_view header;  // empty: the name
  api::Cell (*get)(const Row&) = nullptr;
  int width = 0;         // in sacct and sstat; a negative one aligns left
  std::string_view gap;  // why it is always blank or the same, if it is
};

// Reasons for a Field::gap.
inline constexpr std::string_view kNotMeasured = "it is not measured";
inline constexpr std::string_view kNotRecorded = "it is not recorded";
inline constexpr std::string_view kNoSuchFeature = "there is no such feature";

template <class Row>
using Fields = std::span<const Field<Row>>;

// A field's getter, as an expression of the row `r`.
#define BH_CELL(...) []([[maybe_unused]] const auto& r) -> api::Cell { return __VA_ARGS__; }

// A field that always has Slurm's word for "none".
#define BH_ALWAYS(text, why) BH_CELL(text), 0, why

// One character is a letter, and more are a name in any case.
template <class Row>
const Field<Row>* find_field(Fields<Row> fields, std::string_view key) {
  for (const Field<Row>& field : fields) {
    if (key.size() == 1 ? field.letter == key[0]
                        : !key.empty() && equals_ignoring_case(field.name, key)) {
      return &field;
    }
  }
  return nullptr;
}

// What --helpformat prints: the letters with their names, or else all names.
template <class Row>
std::string field_help(Fields<Row> fields, bool by_letter) {
  std::vector<std::string> names;
  for (const Field<Row>& field : fields) {
    if (by_letter ? field.letter == 0 : field.name.starts_with('#')) continue;
    names.push_back(by_letter ? format("%{} {}", field.letter, field.name)
                              : std::string(field.name));
  }
  return name_grid(names);
}

template <class Row>
struct Table {
  ColumnFormat layout;
  std::vector<const Field<Row>*> fields;  // one for each column
  bool marks_cuts = false;
  std::string_view uncut;  // the letters of the fields whose values overflow their columns

  std::string header() const {
    std::string text = layout.prefix;
    for (size_t i = 0; i < fields.size(); ++i) {
      const Field<Row>& field = *fields[i];
      append_cell(text, layout.columns[i], field.header.empty() ? field.name : field.header, false);
    }
    text += '\n';
    return text;
  }

  // `cell` gives the text for a column's number.
  template <class CellOf>
  void append_line(std::string& text, CellOf cell) const {
    text += layout.prefix;
    for (size_t i = 0; i < fields.size(); ++i) append_value(text, i, cell(i));
    text += '\n';
  }

  std::string line(const Row& row) const {
    std::string text;
    append_line(text, [&](size_t column) { return fields[column]->get(row).text; });
    return text;
  }

  bool shows_any(std::string_view letters) const {
    return std::ranges::any_of(fields, [&](const Field<Row>* field) {
      return letters.find(field->letter) != std::string_view::npos;
    });
  }

  // Gives the "%#N" columns the width of their longest value.
  void fit_to(const std::vector<Row>& rows) {
    fit_to(rows, [&](const Row& row, size_t column) { return fields[column]->get(row).text; });
  }

  template <class Rows, class CellOf>
  void fit_to(const Rows& rows, CellOf cell) {
    constexpr size_t kNarrowest = 9;
    for (size_t i = 0; i < fields.size(); ++i) {
      Column& column = layout.columns[i];
      if (!column.fits_content) continue;
      column.width = std::max(kNarrowest, fields[i]->header.size());
      for (const auto& row : rows) column.width = std::max(column.width, cell(row, i).size());
    }
  }

  // Appends a value as the column at `place` shows it.
  void append_value(std::string& text, size_t place, std::string_view value) const {
    const Column& column = layout.columns[place];
    if (column.width != 0 && value.size() > column.width &&
        uncut.find(fields[place]->letter) != uncut.npos) {
      append_cell(text, {.suffix = column.suffix}, value, false);
    } else {
      append_cell(text, column, value, marks_cuts);
    }
  }
};

// The value of -o, or with `by_name` of -O.
struct FormatChoice {
  std::string text;
  bool by_name = false;
};

// `subject` names the rows in an error: "job". As in Slurm, an unknown field is reported, and the
// rest of the table is shown: a letter stays as it was typed, and a name is left out.
template <class Row>
Result<Table<Row>> make_table(Fields<Row> fields, FormatChoice choice, std::string_view subject) {
  if (choice.text == "%all") {
    choice = {};
    for (const Field<Row>& field : fields) {
      if (field.letter != 0) choice.text += format("|%{}", field.letter);
    }
    choice.text.erase(0, 1);
  }
  Table<Row> table;
  BH_LET(table.layout,
         choice.by_name ? parse_named_format(choice.text) : parse_letter_format(choice.text));
  std::vector<Column>& known = table.layout.columns;
  for (Column& column : std::exchange(known, {})) {
    if (const Field<Row>* field = find_field(fields, column.field)) {
      table.fields.push_back(field);
      known.push_back(std::move(column));
      continue;
    }
    print_error("Invalid {} format specification: {}", subject, column.field);
    if (choice.by_name) continue;
    (known.empty() ? table.layout.prefix : known.back().suffix) +=
        format("%{}{}{}{}", column.right_aligned ? "." : "", api::count_or(column.width, "").text,
               column.field, column.suffix);
  }
  return table;
}

// Sorts by the keys of -S. Rows that are equal in all of them keep their order.
template <class Row>
class RowSorter {
 public:
  static Result<RowSorter> make(Fields<Row> fields, std::string_view order) {
    RowSorter sorter;
    for (const SortKey& key : parse_sort_keys(order)) {
      const Field<Row>* field = sorter.fields_.emplace_back(find_field(fields, key.field));
      if (field == nullptr) return fail("Invalid sort specification: {}", key.field);
      sorter.order_.add_key(key.descending);
    }
    return sorter;
  }

  void add(const Row& row) {
    for (const Field<Row>* field : fields_) order_.add_cell(field->get(row));
  }
  // Rows are numbered as they were added.
  void sort(std::vector<uint32_t>& rows) const { order_.sort(rows); }

 private:
  std::vector<const Field<Row>*> fields_;
  RowOrder order_;
};

template <class Row>
Result<> sort_rows(std::vector<Row>& rows, Fields<Row> fields, std::string_view order) {
  BH_LET(RowSorter<Row> sorter, RowSorter<Row>::make(fields, order));
  for (const Row& row : rows) sorter.add(row);
  std::vector<uint32_t> places(rows.size());
  std::iota(places.begin(), places.end(), 0);
  sorter.sort(places);
  std::vector<Row> sorted;
  sorted.reserve(rows.size());
  for (const size_t place : places) sorted.push_back(std::move(rows[place]));
  rows = std::move(sorted);
  return {};
}

}  // namespace bulkhead::front::inline cli
