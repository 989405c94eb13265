#include <unistd.h>

#include <algorithm>

#include "api/views/cells.h"
#include "base/text.h"
#include "front/cli/accounts/sheet.h"
#include "front/cli/commands.h"
#include "front/cli/listing/queries.h"
#include "front/console/console.h"

namespace bulkhead::front::inline cli {
namespace {

constexpr Flag kFlags[] = {
    {'A', "accounts", "LIST", "only these accounts"},
    {'a', "all", "", "every user, and not only you"},
    kClustersFlag,
    {'o', "format", "FIELDS", "the fields to show, each with an optional %WIDTH"},
    {'e', "helpformat", "", "list the fields"},
    {'l', "long", "", "more fields"},
    kNoHeaderFlag,
    kParsableFlag,
    kParsable2Flag,
    {'m', "partition", "", "show each association's partition"},
    {'u', "users", "LIST", "these users"},
    {'U', "Users", "", "leave out the accounts' own lines"},
};

constexpr CommandSyntax kSyntax = {"", "Show each association's shares, usage and fair share.",
                                   "sshare -a -A physics", kFlags, "json yaml verbose"};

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

std::string every_tres(const ShareLine& row, const std::vector<TresAmount>& amounts) {
  std::vector<std::string> parts;
  for (const std::string& name : *row.tres) {
    const auto found = std::ranges::find(amounts, name, &TresAmount::name);
    const double amount = found == amounts.end() ? 0 : std::max(0.0, found->amount);
    parts.push_back(format("{}={}", name, static_cast<uint64_t>(std::clamp(amount, 0.0, 1e19))));
  }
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

Result<> run(const CommandLine& line) {
  if (line.has("helpformat")) {
    for (const auto& field : share_fields()) print(format("{}\n", field.header));
    return {};
  }
  api::Session session;
  BH_TRY(check_clusters_flag(session, line));
  AccountCommand question{.verb = AccountVerb::kShares};
  if (line.has("accounts")) question.where.push_back({"Account", line.joined("accounts")});
  if (!line.has("all") && line.joined("users") != "-1") {
    question.where.push_back(
        {"User", line.has("users") ? line.joined("users") : api::cached_user_name(getuid())});
    question.where.push_back({"User", ""});
  }
  BH_LET(AccountsReply reply, ask_accounts(session, question));
  BH_LET(const ClusterView cluster, fetch_cluster(session));
  const std::vector<std::string> tres = tres_names(cluster);
  std::vector<ShareLine> rows;
  TreeIndent indent;
  for (ShareRow& row : reply.shares) {
    if (line.has("Users") && row.association.user.empty()) continue;
    std::string account = indent(row.association);
    rows.push_back({std::move(row), std::move(account), &cluster, &tres});
  }
  return print_sheet(line, share_fields(), field_list(line), rows);
}

Catalogue catalogue() { return {catalogue_of(share_fields())}; }

}  // namespace

constexpr Command kSshareCommand{"sshare", &kSyntax, run, catalogue};

}  // namespace bulkhead::front::inline cli
