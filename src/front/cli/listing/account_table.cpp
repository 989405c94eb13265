#include "front/cli/listing/account_table.h"

#include "api/changes/assignments.h"

namespace bulkhead::front::inline cli {
namespace {

// sstat takes sacct's fields too, by their whole names.
const Field<api::JobRow>* find_abbreviated(Fields<api::JobRow> own, std::string_view name) {
  if (const Field<api::JobRow>* exact = find_field(own, name)) return exact;
  if (const Field<api::JobRow>* exact = find_field(account_fields(), name)) return exact;
  for (const Field<api::JobRow>& field : own) {
    if (api::abbreviates(name, field.name, 1)) return &field;
  }
  return nullptr;
}

void add_column(Table<api::JobRow>& table, const Field<api::JobRow>& field, Column column) {
  table.layout.columns.push_back(spaced_column(std::move(column), field.width));
  table.fields.push_back(&field);
}

}  // namespace

Result<Table<api::JobRow>> make_account_table(const CommandLine& line, std::string_view field_list,
                                              Fields<api::JobRow> own) {
  BH_LET(const ColumnFormat written, parse_account_format(field_list));
  Table<api::JobRow> table{.marks_cuts = true};
  for (const Column& column : written.columns) {
    if (equals_ignoring_case(column.field, "all")) {
      for (const Field<api::JobRow>& field : own) add_column(table, field, column);
    } else if (const Field<api::JobRow>* field = find_abbreviated(own, column.field)) {
      add_column(table, *field, column);
    } else {
      return fail("Invalid field requested: \"{}\"", column.field);
    }
  }
  if (table.fields.empty()) return fail("The format \"{}\" names no field", field_list);
  if (!line.has("parsable") && !line.has("parsable2")) return table;
  table.marks_cuts = false;
  const std::string delimiter = line.value("delimiter").value_or("|");
  for (Column& column : table.layout.columns) column = {.suffix = delimiter};
  if (line.has("parsable2")) table.layout.columns.back().suffix.clear();
  return table;
}

std::string account_header(const Table<api::JobRow>& table) {
  std::string text = table.header();
  if (!table.marks_cuts) return text;
  for (const Column& column : table.layout.columns) text.append(column.width, '-').append(" ");
  return text + '\n';
}

Result<api::SizeStyle> read_size_style(const CommandLine& line) {
  api::SizeStyle style{.converts = !line.has("noconvert")};
  if (const auto written = line.value("units")) {
    const std::string unit = to_upper(*written);
    if (unit.size() != 1 || unit.find_first_of("KMGTP") != 0)
      return fail("Invalid --units \"{}\": use K, M, G, T or P", *written);
    style.unit = unit[0];
  }
  return style;
}

}  // namespace bulkhead::front::inline cli
