#include "front/cli/accounts/sheet.h"

#include <algorithm>
#include <iterator>

#include "base/text.h"
#include "base/time_spec.h"
#include "front/cli/listing/queries.h"
#include "front/console/console.h"
#include "model/lists.h"

namespace bulkhead::front::inline cli {

Result<> print_cells(const CommandLine& line, const std::vector<SheetHeading>& headings,
                     std::string_view field_list, std::string_view title, size_t rows,
                     const std::function<std::string(size_t row, size_t field)>& cell) {
  BH_LET(ColumnFormat layout, parse_account_format(field_list));
  std::vector<Column>& columns = layout.columns;
  if (columns.empty()) return fail("The format \"{}\" names no field", field_list);
  const bool is_parsable = line.has("parsable") || line.has("parsable2");
  std::vector<size_t> fields;
  for (Column& column : columns) {
    const auto heading = std::ranges::find_if(headings, [&](const SheetHeading& each) {
      return control::spells(column.field, each.spellings);
    });
    if (heading == headings.end()) return fail_bare(format("Unknown field '{}'", column.field));
    fields.push_back(heading - headings.begin());
    column = is_parsable ? Column{.suffix = "|"} : spaced_column(column, heading->width);
  }
  if (line.has("parsable2")) columns.back().suffix.clear();

  std::string text;
  const auto print_line = [&](bool mark_cut, const auto& text_of) {
    text.clear();
    for (size_t i = 0; i < fields.size(); ++i) append_cell(text, columns[i], text_of(i), mark_cut);
    print(text += '\n');
  };
  if (!line.has("noheader")) {
    if (!title.empty()) print(format("{0:-<80}\n{1}\n{0:-<80}\n", "", title));
    print_line(false, [&](size_t i) { return headings[fields[i]].header; });
    if (!is_parsable)
      print_line(false, [&](size_t i) { return std::string(columns[i].width, '-'); });
  }
  for (size_t row = 0; row < rows; ++row)
    print_line(true, [&](size_t i) { return cell(row, fields[i]); });
  return {};
}

Failure complain(std::string_view text) {
  for (const std::string_view line : split(text, '\n')) print_bare_error(format(" {}", line));
  return already_reported();
}

Result<AccountsReply> ask_accounts(api::Session& session, AccountCommand question,
                                   bool with_other_clusters) {
  AccountsRequest request{.commands = {std::move(question)},
                          .with_other_clusters = with_other_clusters};
  const auto append = [](auto& list, auto& more) {
    if (list.empty()) return list.swap(more);
    list.insert(list.end(), std::make_move_iterator(more.begin()),
                std::make_move_iterator(more.end()));
  };
  AccountsReply all;
  do {
    api::Answer<AccountsReply> page = session.ask<AccountsReply>(request);
    if (!page && page.error().kind == RefusalKind::kInvalid)
      return complain(page.error().message.text);
    if (!page) return report_refusal("", page.error());
    append(all.entries, page->entries);
    append(all.shares, page->shares);
    append(all.uses, page->uses);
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

Result<UnixTime> read_past_time(const std::string& text, UnixTime now) {
  if (const auto time = parse_time_spec(text, now, true)) return *time;
  return fail("Invalid time specification: {}", text);
}

Result<std::optional<UnixTime>> take_time(std::vector<AccountTerm>& terms,
                                          std::string_view spellings, UnixTime now) {
  const std::vector<std::string> given = control::take_items(terms, spellings);
  if (given.empty()) return std::nullopt;
  BH_LET(const UnixTime time, read_past_time(given.back(), now));
  return time;
}

Result<> require_no_condition(const std::vector<AccountTerm>& left) {
  if (left.empty()) return {};
  const AccountTerm& term = left[0];
  return complain(
      format("Unknown condition: {}{}{}", term.key, term.key.empty() ? "" : "=", term.value));
}

Result<Ancestry> Ancestry::fetch(api::Session& session) {
  BH_LET(const AccountsReply reply, ask_accounts(session, {.where = {{"User", ""}}}, true));
  Ancestry ancestry;
  for (const AccountEntry& entry : reply.entries) {
    const auto& it = std::get<Association>(entry.body);
    const Place* above = find_in(ancestry.accounts_, std::pair(it.cluster, it.parent));
    const std::string path = above != nullptr ? above->lineage : "";
    ancestry.accounts_[{it.cluster, it.account}] = {
        it.id, it.parent.empty() ? "/" : path + it.account + "/"};
  }
  return ancestry;
}

std::string Ancestry::parent_id(const Association& association) const {
  const std::string& parent = association.user.empty() ? association.parent : association.account;
  if (parent.empty()) return "0";
  const Place* above = find_in(accounts_, std::pair(association.cluster, parent));
  return above != nullptr ? std::to_string(above->id) : "";
}

std::string Ancestry::lineage(const Association& association) const {
  const Place* place = find_in(accounts_, std::pair(association.cluster, association.account));
  std::string text = place != nullptr ? place->lineage : "";
  if (!association.user.empty()) text += "0-" + association.user + "/";
  if (!association.partition.empty()) text += association.partition + "/";
  return text;
}

std::string TreeIndent::operator()(const Association& association) {
  const auto above =
      depths_.find(association.user.empty() ? association.parent : association.account);
  const size_t depth = above == depths_.end() ? 0 : above->second + 1;
  if (association.user.empty()) depths_[association.account] = depth;
  return std::string(depth, ' ') + association.account;
}

}  // namespace bulkhead::front::inline cli
