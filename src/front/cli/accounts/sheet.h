// What sacctmgr, sshare and sreport share: their tables, and how they ask the controller.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "api/session/session.h"
#include "control/accounts/vocabulary.h"
#include "front/cli/listing/catalogue.h"
#include "front/cli/listing/columns.h"
#include "front/cli/listing/command_line.h"

namespace bulkhead {

inline constexpr Flag kNoHeaderFlag = {'n', "noheader", "", "leave out the header"};
inline constexpr Flag kParsableFlag = {'p', "parsable", "", "end each field with |"};
inline constexpr Flag kParsable2Flag = {'P', "parsable2", "", "put | between the fields"};

// Columns laid out as --noheader, --parsable and --parsable2 ask.
class SheetLayout {
 public:
  explicit SheetLayout(const CommandLine& line);

  // `width` is for a column that was written without one. A negative one aligns left.
  void add_column(Column written, std::string_view header, int width);
  void print_header() const;
  void print_row(const std::vector<std::string>& cells) const { print_cells(cells, true); }

 private:
  void print_cells(const std::vector<std::string>& cells, bool mark_cut) const;

  bool has_header_;
  bool is_parsable_;
  bool ends_with_bar_;
  std::vector<Column> columns_;
  std::vector<std::string> headers_;
};

template <class Row>
struct SheetField {
  std::string_view spellings;  // see spells()
  std::string_view header;
  int width = 0;
  std::function<std::string(const Row&)> get;
  std::string_view gap;  // why it is blank or constant, if it is
};

template <class Row>
CatalogueList catalogue_of(const std::vector<SheetField<Row>>& fields) {
  CatalogueList list{"Fields"};
  for (const SheetField<Row>& field : fields) {
    if (list.fields.empty() || list.fields.back().name != field.header)
      list.fields.push_back({field.header, 0, field.gap});
  }
  return list;
}

// A field's getter, as an expression of the row `r`.
#define BH_TEXT(...) []([[maybe_unused]] const auto& r) -> std::string { return __VA_ARGS__; }

// Prints the rows, with the fields that `field_list` names: "Account%-20,User".
template <class Row>
Result<> print_sheet(const CommandLine& line, const std::vector<SheetField<Row>>& fields,
                     std::string_view field_list, const std::vector<Row>& rows,
                     std::string_view title = "");

// Reports an unknown name, in Slurm's words.
Result<size_t> find_sheet_field(const std::vector<std::string_view>& spellings,
                                const std::string& name);
void print_title(const CommandLine& line, std::string_view title);

// Each line on standard error behind a space, as sacctmgr writes its complaints.
Failure complain(std::string_view text);
// Every page of the answer as one.
Result<AccountsReply> ask_accounts(Session& session, AccountCommand question);
// What usage is counted in: Slurm's eight, then the cluster's own.
std::vector<std::string> tres_names(const ClusterView& cluster);

// "gres" and "gpu:a100"
struct TresParts {
  std::string type;
  std::string name;
};
TresParts split_tres(const std::string& tres);

// Indents each association by its depth below the first of its ancestors that was shown.
class TreeIndent {
 public:
  std::string operator()(const Association& association);

 private:
  std::map<std::string, size_t> depths_;
};

template <class Row>
Result<> print_sheet(const CommandLine& line, const std::vector<SheetField<Row>>& fields,
                     std::string_view field_list, const std::vector<Row>& rows,
                     std::string_view title) {
  BH_LET(const ColumnFormat written, parse_account_format(field_list));
  if (written.columns.empty()) return fail("The format \"{}\" names no field", field_list);
  std::vector<std::string_view> spellings;
  for (const SheetField<Row>& field : fields) spellings.push_back(field.spellings);
  SheetLayout layout(line);
  std::vector<const SheetField<Row>*> chosen;
  for (const Column& column : written.columns) {
    BH_LET(const size_t index, find_sheet_field(spellings, column.field));
    chosen.push_back(&fields[index]);
    layout.add_column(column, fields[index].header, fields[index].width);
  }
  print_title(line, title);
  layout.print_header();
  std::vector<std::string> cells(chosen.size());
  for (const Row& row : rows) {
    for (size_t i = 0; i < cells.size(); ++i) cells[i] = chosen[i]->get(row);
    layout.print_row(cells);
  }
  return {};
}

}  // namespace bulkhead
