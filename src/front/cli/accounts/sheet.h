// What sacctmgr, sshare and sreport share: their tables, and how they ask the controller.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "api/session/session.h"
#include "control/accounts/vocabulary.h"
#include "front/cli/commands.h"
#include "front/cli/listing/columns.h"
#include "front/cli/listing/command_line.h"

namespace bulkhead::front::inline cli {

inline constexpr Flag kNoHeaderFlag = {'n', "noheader", "", "leave out the header"};
inline constexpr Flag kParsableFlag = {'p', "parsable", "", "end each field with |"};
inline constexpr Flag kParsable2Flag = {'P', "parsable2", "", "put | between the fields"};

template <class Row>
struct SheetField {
  std::string_view spellings;  // see spells()
  std::string_view header;
  int width = 0;  // a negative one aligns left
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

struct SheetHeading {
  std::string_view spellings;
  std::string_view header;
  int width = 0;
};

// print_sheet() without the type of its rows.
Result<> print_cells(const CommandLine& line, const std::vector<SheetHeading>& headings,
                     std::string_view field_list, std::string_view title, size_t rows,
                     const std::function<std::string(size_t row, size_t field)>& cell);

// Prints the rows, with the fields that `field_list` names: "Account%-20,User".
template <class Row>
Result<> print_sheet(const CommandLine& line, const std::vector<SheetField<Row>>& fields,
                     std::string_view field_list, const std::vector<Row>& rows,
                     std::string_view title = "") {
  std::vector<SheetHeading> headings;
  for (const auto& field : fields) headings.push_back({field.spellings, field.header, field.width});
  return print_cells(line, headings, field_list, title, rows.size(),
                     [&](size_t row, size_t field) { return fields[field].get(rows[row]); });
}

// Each line on standard error behind a space, as sacctmgr writes its complaints.
Failure complain(std::string_view text);
// Every page of the answer as one.
Result<AccountsReply> ask_accounts(api::Session& session, AccountCommand question,
                                   bool with_other_clusters = false);
// What usage is counted in: Slurm's eight, then the cluster's own.
std::vector<std::string> tres_names(const ClusterView& cluster);

// A time of day alone is the last such.
Result<UnixTime> read_past_time(const std::string& text, UnixTime now);
// Takes such terms out, and gives the last one's time.
Result<std::optional<UnixTime>> take_time(std::vector<AccountTerm>& terms,
                                          std::string_view spellings, UnixTime now);
// Complains of the first, if there is any.
Result<> require_no_condition(const std::vector<AccountTerm>& left);

// Where associations stand in their clusters' trees.
class Ancestry {
 public:
  static Result<Ancestry> fetch(api::Session& session);

  // These are empty where PrivateData hides an account above.
  std::string parent_id(const Association& association) const;
  std::string lineage(const Association& association) const;

 private:
  struct Place {
    uint32_t id = 0;
    std::string lineage;
  };
  std::map<std::pair<std::string, std::string>, Place> accounts_;  // by cluster and name
};

// Indents each association by its depth below the first of its ancestors that was shown.
class TreeIndent {
 public:
  std::string operator()(const Association& association);

 private:
  std::unordered_map<std::string, size_t> depths_;
};

}  // namespace bulkhead::front::inline cli
