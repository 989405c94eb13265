#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "api/views/cells.h"
#include "base/text.h"
#include "front/cli/accounts/sheet.h"
#include "front/cli/commands.h"
#include "front/cli/listing/queries.h"
#include "front/cli/print_document.h"
#include "front/console/console.h"

namespace bulkhead::front::inline cli {
namespace {

constexpr Flag kFlags[] = {
    {'A', "accounts", "LIST", "only these accounts"},
    {'a', "all", "", "every user, and not only you"},
    kClustersFlag,
    {'o', "format", "FIELDS", "the fields to show, each with an optional %WIDTH"},
    {'e', "helpformat", "", "list the fields"},
    kJsonFlag,
    {'l', "long", "", "more fields"},
    kNoHeaderFlag,
    kParsableFlag,
    kParsable2Flag,
    {'m', "partition", "", "show each association's partition"},
    {'u', "users", "LIST", "these users"},
    {'U', "Users", "", "leave out the accounts' own lines"},
    {'v', "verbose", "", "say which users and accounts are asked for"},
    kYamlFlag,
};

constexpr CommandSyntax kSyntax = {"", "Show each association's shares, usage and fair share.",
                                   "sshare -a -A physics", kFlags};

struct ShareLine : ShareRow {
  std::string account;  // indented
  const ClusterView* cluster = nullptr;
  const std::vector<std::string>* tres = nullptr;

  bool is_root() const { return depth == 0; }
  bool is_user() const { return !association.user.empty(); }
  bool has_level() const {
    return is_user() || (!is_root() && association.shares != kParentShares);
  }
};

std::string fraction(double value) { return format("{:.6f}", value); }

uint64_t whole_amount(const std::vector<TresAmount>& amounts, const std::string& name,
                      double factor = 1) {
  const auto found = std::ranges::find(amounts, name, &TresAmount::name);
  const double amount = found == amounts.end() ? 0 : found->amount * factor;
  return static_cast<uint64_t>(std::clamp(amount, 0.0, 9e18));
}

std::string every_tres(const ShareLine& row, const std::vector<TresAmount>& amounts) {
  std::vector<std::string> parts;
  for (const std::string& name : *row.tres)
    parts.push_back(format("{}={}", name, whole_amount(amounts, name)));
  return join(parts, ",");
}

std::vector<SheetField<ShareLine>> share_fields() {
  return {
      {"A|ccount", "Account", -20, BH_TEXT(r.account)},
      {"C|luster", "Cluster", 10, BH_TEXT(r.cluster->name)},
      {"E|ffectvUsage", "EffectvUsage", 13, BH_TEXT(fraction(r.level_usage))},
      {"F|airShare", "FairShare", 10, BH_TEXT(r.is_user() ? fraction(r.fair_share) : "")},
      {"GrpTRESM|ins", "GrpTRESMins", 30,
       BH_TEXT(control::format_limit(r.association.limits, LimitKind::kGrpTresMins))},
      {"GrpTRESR|aw", "GrpTRESRaw", 30, BH_TEXT(every_tres(r, r.used_minutes))},
      {"ID", "ID", 6, BH_TEXT(std::to_string(r.association.id))},
      {"L|evelFS", "LevelFS", 10, BH_TEXT(r.has_level() ? fraction(r.level_fair_share) : "")},
      {"NormS|hares", "NormShares", 11, BH_TEXT(fraction(r.shares))},
      {"NormU|sage", "NormUsage", 11, BH_TEXT(r.is_root() ? "" : fraction(r.cluster_usage))},
      {"P|artition", "Partition", 12, BH_TEXT(r.association.partition)},
      {"RawS|hares", "RawShares", 10,
       BH_TEXT(r.is_root() ? "" : control::format_shares(r.association.shares))},
      {"RawU|sage", "RawUsage", 11, BH_TEXT(format("{:.0f}", r.raw_usage))},
      {"T|RESRunMins", "TRESRunMins", 30, BH_TEXT(every_tres(r, r.running_minutes))},
      {"U|ser", "User", 10, BH_TEXT(r.association.user)},
  };
}

std::string field_list(const CommandLine& line) {
  if (line.has("format")) return line.joined("format");
  return format(
      "Account,User,{}RawShares,NormShares,RawUsage,{}", line.has("partition") ? "Partition," : "",
      line.has("long") ? "NormUsage,EffectvUsage,FairShare,LevelFS,GrpTRESMins,TRESRunMins"
                       : "EffectvUsage,FairShare");
}

void write_ratio(api::Document& out, std::string_view path, std::optional<double> ratio) {
  const bool is_infinite = ratio && std::isinf(*ratio);
  out.object(path, [&] {
    out.flag("set", ratio && !is_infinite);
    out.flag("infinite", is_infinite);
    out.real("number", is_infinite ? 0 : ratio.value_or(0));
  });
}

void write_share(api::Document& out, const ShareLine& row) {
  const Association& association = row.association;
  out.number("id", association.id);
  out.text("cluster", row.cluster->name);
  out.text("name", row.is_user() ? association.user : association.account);
  out.text("parent", row.is_user() ? association.account : association.parent);
  out.text("partition", association.partition);
  write_ratio(out, "shares_normalized", row.shares);
  api::write_amount(out, "shares",
                    row.is_root() ? std::nullopt : api::Measured(association.shares));
  const auto write_tres = [&](std::string_view path, const auto& write_value) {
    out.objects(path, *row.tres, [&](const std::string& name) {
      out.text("name", name);
      write_value(name);
    });
  };
  write_tres("tres/run_seconds", [&](const std::string& name) {
    api::write_amount(out, "value", whole_amount(row.running_minutes, name, 60));
  });
  write_tres("tres/group_minutes", [&](const std::string& name) {
    api::Measured minutes;
    for (const AccountLimit& limit : association.limits) {
      if (limit.kind == LimitKind::kGrpTresMins && limit.tres == name) minutes = limit.value;
    }
    api::write_limit(out, "value", minutes);
  });
  write_tres("tres/usage", [&](const std::string& name) {
    out.number("value", whole_amount(row.used_minutes, name, 60));
  });
  write_ratio(out, "effective_usage", row.level_usage);
  write_ratio(out, "usage_normalized",
              row.is_root() ? std::nullopt : std::optional(row.cluster_usage));
  out.number("usage", api::nearest_whole(row.raw_usage));
  write_ratio(out, "fairshare/factor", row.is_user() ? row.fair_share : 0);
  write_ratio(out, "fairshare/level",
              row.has_level() ? std::optional(row.level_fair_share) : std::nullopt);
  out.texts("type", {row.is_user() ? "USER" : "ASSOCIATION"});
}

Result<> print_shares(const CommandLine& line, const ClusterView& cluster,
                      const std::vector<ShareLine>& rows) {
  BH_LET(api::Document document, open_document(line));
  document.objects("shares/shares", rows,
                   [&](const ShareLine& row) { write_share(document, row); });
  document.number("shares/total_shares", 0);
  finish_document(document, line, cluster.name);
  return {};
}

void print_request(const CommandLine& line) {
  const std::string users = api::text_or(line.joined("users"), api::cached_user_name(getuid()));
  print_message("users: " + (line.has("all") ? "all" : users));
  print_message("accounts: " + api::text_or(line.joined("accounts"), "all"));
}

Result<> run(const CommandLine& line) {
  if (line.has("helpformat")) {
    for (const auto& field : share_fields()) print(format("{}\n", field.header));
    return {};
  }
  api::Session session;
  BH_TRY(check_clusters_flag(session, line));
  if (line.has("verbose")) print_request(line);
  AccountCommand question{.verb = AccountVerb::kShares};
  if (line.has("accounts")) question.where.push_back({"Account", line.joined("accounts")});
  if (!line.has("all") && line.joined("users") != "-1") {
    question.where.push_back(
        {"User", line.has("users") ? line.joined("users") : api::cached_user_name(getuid())});
    question.where.push_back({"User", ""});
  }
  BH_LET(AccountsReply reply, ask_accounts(session, question));
  ClusterView cluster{.name = reply.cluster};
  // The names of the TRES take a list of all nodes, and the usual columns have none.
  if (wants_document(line) || line.has("long") || line.has("format")) {
    BH_LET(cluster, fetch_cluster(session));
  }
  const std::vector<std::string> tres = tres_names(cluster);
  std::vector<ShareLine> rows;
  rows.reserve(reply.shares.size());
  TreeIndent indent;
  for (ShareRow& row : reply.shares) {
    if (line.has("Users") && row.association.user.empty()) continue;
    std::string account = indent(row.association);
    rows.push_back({std::move(row), std::move(account), &cluster, &tres});
  }
  if (wants_document(line)) return print_shares(line, cluster, rows);
  return print_sheet(line, share_fields(), field_list(line), rows);
}

Catalogue catalogue() { return {catalogue_of(share_fields())}; }

}  // namespace

constexpr Command kSshareCommand{"sshare", &kSyntax, run, catalogue};

}  // namespace bulkhead::front::inline cli
