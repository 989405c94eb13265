#include "front/cli/accounts/sheet.h"

#include <cstdlib>

#include "base/text.h"
#include "front/cli/listing/queries.h"
#include "front/console/console.h"
#include "model/lists.h"

namespace bulkhead {

SheetLayout::SheetLayout(const CommandLine& line)
    : has_header_(!line.has("noheader")),
      is_parsable_(line.has("parsable") || line.has("parsable2")),
      ends_with_bar_(!line.has("parsable2")) {}

void SheetLayout::add_column(Column written, std::string_view header, int width) {
  if (written.width == 0) {
    written.width = std::abs(width);
    written.right_aligned = width > 0;
  }
  written.suffix = ' ';
  columns_.push_back(is_parsable_ ? Column{.suffix = "|"} : std::move(written));
  headers_.emplace_back(header);
}

void SheetLayout::print_cells(const std::vector<std::string>& cells, bool mark_cut) const {
  std::string text;
  for (size_t i = 0; i < cells.size(); ++i) append_cell(text, columns_[i], cells[i], mark_cut);
  if (!ends_with_bar_) text.pop_back();
  print(text + '\n');
}

void SheetLayout::print_header() const {
  if (!has_header_) return;
  print_cells(headers_, false);
  if (is_parsable_) return;
  std::vector<std::string> rules;
  for (const Column& column : columns_) rules.emplace_back(column.width, '-');
  print_cells(rules, false);
}

Result<size_t> find_sheet_field(const std::vector<std::string_view>& spellings,
                                const std::string& name) {
  for (size_t i = 0; i < spellings.size(); ++i) {
    if (spells(name, spellings[i])) return i;
  }
  return fail_bare(format("Unknown field '{}'", name));
}

void print_title(const CommandLine& line, std::string_view title) {
  if (title.empty() || line.has("noheader")) return;
  print(format("{0:-<80}\n{1}\n{0:-<80}\n", "", title));
}

Failure complain(std::string_view text) {
  for (const std::string_view line : split(text, '\n')) print_bare_error(format(" {}", line));
  return already_reported();
}

Result<AccountsReply> ask_accounts(Session& session, AccountCommand question) {
  AccountsRequest request{.commands = {std::move(question)}};
  AccountsReply all;
  do {
    Answer<AccountsReply> page = session.ask<AccountsReply>(request);
    if (!page && page.error().kind == RefusalKind::kInvalid) return complain(page.error().message);
    if (!page) return report_refusal("", page.error());
    for (AccountEntry& entry : page->entries) all.entries.push_back(std::move(entry));
    for (ShareRow& row : page->shares) all.shares.push_back(std::move(row));
    all.cluster = std::move(page->cluster);
    all.has_more = page->has_more;
    request.skip = static_cast<uint32_t>(all.entries.size() + all.shares.size());
  } while (all.has_more);
  return all;
}

std::vector<std::string> tres_names(const ClusterView& cluster) {
  std::vector<std::string> own;
  for (const NodeView& node : cluster.nodes) {
    for (const Counted& gres : node.spec.gres) {
      for (const std::string& name : {"gres/" + gres.name, "gres/" + gres.name + ":" + gres.type}) {
        if (!name.ends_with(':') && !holds(own, name)) own.push_back(name);
      }
    }
  }
  for (const LicenseView& license : cluster.licenses) own.push_back("license/" + license.name);
  sort_without_repeats(own);
  own.insert(own.begin(), {"cpu", "mem", "energy", "node", "billing", "fs/disk", "vmem", "pages"});
  return own;
}

TresParts split_tres(const std::string& tres) {
  const size_t slash = tres.find('/');
  return {tres.substr(0, slash), slash == std::string::npos ? "" : tres.substr(slash + 1)};
}

std::string TreeIndent::operator()(const Association& association) {
  const auto above =
      depths_.find(association.user.empty() ? association.parent : association.account);
  const size_t depth = above == depths_.end() ? 0 : above->second + 1;
  if (association.user.empty()) depths_[association.account] = depth;
  return std::string(depth, ' ') + association.account;
}

}  // namespace bulkhead
