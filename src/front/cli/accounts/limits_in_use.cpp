#include "front/cli/accounts/limits_in_use.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "base/users.h"
#include "control/accounts/flat_file.h"
#include "control/accounts/registry.h"
#include "front/cli/accounts/sheet.h"
#include "front/cli/listing/queries.h"
#include "front/console/console.h"

namespace bulkhead::front::inline cli {
namespace {

using enum LimitKind;
using control::Names;

std::string name_and_uid(const std::string& user) {
  constexpr uint32_t kNoUid = UINT32_MAX - 1;  // Slurm's
  if (user.empty()) return "";
  const std::optional<SystemUser> found = find_user(user);
  return format("{}({})", user, found ? found->uid : kNoUid);
}

std::string or_null_word(const std::string& text) { return text.empty() ? "(null)" : text; }

double amount_in(const std::vector<TresAmount>& amounts, std::string_view name) {
  const auto found = std::ranges::find(amounts, name, &TresAmount::name);
  return found != amounts.end() ? std::max(0.0, found->amount) : 0;
}

double billed_seconds(const LimitUse& use) { return 60 * amount_in(use.used_minutes, "billing"); }

// Writes the limits of one record. In "8(2)", 2 of 8 are taken, and N is no limit.
struct LimitWriter {
  const std::vector<AccountLimit>& limits;
  const LimitUse& use;
  const Names& all_tres;

  std::string plain(LimitKind kind, std::string_view tres = "", const char* none = "") const {
    const AccountLimit* limit = control::find_limit(limits, kind, tres);
    return limit != nullptr ? std::to_string(limit->value) : none;
  }
  std::string counted(LimitKind kind, uint64_t taken) const {
    return format("{}({})", plain(kind, "", "N"), taken);
  }
  std::string counted_if_set(LimitKind kind, uint64_t taken) const {
    return plain(kind).empty() ? "" : counted(kind, taken);
  }
  uint64_t waiting() const { return use.live_jobs - std::min(use.live_jobs, use.running_jobs); }

  std::string of_one_job(LimitKind kind) const {
    Names items;
    for (const AccountLimit& limit : limits) {
      if (limit.kind == kind) items.push_back(format("{}={}", limit.tres, limit.value));
    }
    return join(items, ",");
  }

  std::string of_every_tres(LimitKind kind, const std::vector<TresAmount>& taken) const {
    Names items;
    for (const std::string& name : all_tres) {
      // Sums of doubles fall a little short of whole numbers.
      const double amount = std::floor(amount_in(taken, name) + 1e-6);
      items.push_back(format("{}={}({:.0f})", name, plain(kind, name, "N"), amount));
    }
    return join(items, ",");
  }

  std::string group_jobs() const {
    return format("GrpJobs={} GrpJobsAccrue={}", counted(kGrpJobs, use.running_jobs),
                  counted(kGrpJobsAccrue, waiting()));
  }
  std::string group_time() const {
    return format("GrpSubmitJobs={} GrpWall={}({:.2f})", counted(kGrpSubmit, use.live_jobs),
                  plain(kGrpWall, "", "N"), use.wall_seconds / 60);
  }
  void add_tres(Names& lines, std::string between) const {
    lines.insert(
        lines.end(),
        {"GrpTRES=" + of_every_tres(kGrpTres, use.held),
         "GrpTRESMins=" + of_every_tres(kGrpTresMins, use.used_minutes),
         "GrpTRESRunMins=" + of_every_tres(kGrpTresRunMins, use.running_minutes),
         std::move(between), "MaxTRESPJ=" + of_one_job(kMaxTres),
         "MaxTRESPN=" + of_one_job(kMaxTresPerNode), "MaxTRESMinsPJ=" + of_one_job(kMaxTresMins)});
  }

  // Of one account or user in a QOS.
  Names of_member() const {
    const bool is_user = !use.user.empty();
    const char* per = is_user ? "PU" : "PA";
    return {format("MaxJobs{0}={1} MaxJobsAccrue{0}={2} MaxSubmitJobs{0}={3}", per,
                   counted(is_user ? kMaxJobs : kMaxJobsPerAccount, use.running_jobs),
                   counted(is_user ? kMaxJobsAccrue : kMaxJobsAccruePerAccount, waiting()),
                   counted(is_user ? kMaxSubmit : kMaxSubmitPerAccount, use.live_jobs)),
            format("MaxTRES{}={}", per,
                   of_every_tres(is_user ? kMaxTresPerUser : kMaxTresPerAccount, use.held)),
            format("MaxTRESRunMins{}={}", per,
                   of_every_tres(is_user ? kMaxTresRunMins : kMaxTresRunMinsPerAccount,
                                 use.running_minutes))};
  }
};

class LimitListing {
 public:
  LimitListing(api::Session& session, const ClusterView& cluster, bool one_line)
      : session_(session), tres_(tres_names(cluster)), one_line_(one_line) {}

  Result<> users(const Names& names) {
    BH_LET(const AccountsReply reply, list_users(names));
    print_heading("User", "users", reply.entries.empty());
    for (const AccountEntry& entry : reply.entries) {
      const auto& user = std::get<AccountUser>(entry.body);
      print_record(
          {format("UserName={} DefAccount={} DefWckey={} AdminLevel={}", name_and_uid(user.name),
                  or_null_word(user.default_account), or_null_word(user.default_wckey),
                  control::format_authority(user.authority))});
    }
    return {};
  }

  Result<> associations(const Names& accounts, const Names& users) {
    AccountCommand question{AccountVerb::kInUse};
    if (!accounts.empty()) question.where.push_back({"Account", join(accounts, ",")});
    if (!users.empty())
      question.where.insert(question.where.end(), {{"User", join(users, ",")}, {"User", ""}});
    BH_LET(const AccountsReply reply, ask_accounts(session_, question));
    BH_LET(const Ancestry ancestry, Ancestry::fetch(session_));
    BH_LET(const AccountsReply records, list_users(users));
    control::ByName<std::string> defaults;
    for (const AccountEntry& entry : records.entries) {
      const auto& user = std::get<AccountUser>(entry.body);
      defaults[user.name] = user.default_account;
    }
    print_heading("Association", "associations", reply.shares.empty());
    for (size_t i = 0; i < std::min(reply.shares.size(), reply.uses.size()); ++i) {
      const Association& it = reply.shares[i].association;
      const std::string parent =
          it.parent.empty() ? "" : format("{}({})", it.parent, ancestry.parent_id(it));
      print_association(
          reply.cluster, reply.shares[i], reply.uses[i],
          format("ParentAccount={} Lineage={} DefAssoc={}", parent, ancestry.lineage(it),
                 defaults[it.user] == it.account ? "Yes" : "No"));
    }
    return {};
  }

  Result<> qos(const Names& names) {
    AccountCommand question{AccountVerb::kInUse, AccountSubject::kQos};
    if (!names.empty()) question.where.push_back({"Name", join(names, ",")});
    BH_LET(const AccountsReply reply, ask_accounts(session_, question));
    print_heading("QOS", "QOS", reply.entries.empty());
    for (const AccountEntry& entry : reply.entries)
      print_qos(std::get<Qos>(entry.body), reply.uses);
    return {};
  }

 private:
  Result<AccountsReply> list_users(const Names& names) {
    AccountCommand question{.subject = AccountSubject::kUser};
    if (!names.empty()) question.where.push_back({"Name", join(names, ",")});
    return ask_accounts(session_, question);
  }

  void print_heading(std::string_view kind, std::string_view plural, bool is_empty) const {
    const char* gap = one_line_ ? "" : "\n";
    print(is_empty ? format("{0}No {1} currently cached in Slurm.{0}\n", gap, plural)
                   : format("{0}{1} Records{0}\n", gap, kind));
  }

  void print_record(Names lines) const {
    for (std::string& line : lines) line = printable(line);
    print(join(lines, one_line_ ? " " : "\n    ") + '\n');
  }

  void print_association(const std::string& cluster, const ShareRow& row, const LimitUse& use,
                         std::string place) const {
    const Association& it = row.association;
    const LimitWriter writer{it.limits, use, tres_};
    const bool has_level = row.shares > 0 && it.shares != kParentShares;
    Names lines = {
        format("ClusterName={} Account={} UserName={} Partition={} Priority={} ID={}", cluster,
               it.account, name_and_uid(it.user), it.partition, it.priority.value_or(0), it.id),
        format("SharesRaw/Norm/Level/Factor={}/{:.2f}/{:.0f}/{:.2f}", it.shares, row.shares,
               has_level ? it.shares / row.shares : it.shares,
               it.user.empty() ? 0 : row.fair_share),
        format("UsageRaw/Norm/Efctv={:.2f}/{:.2f}/{:.2f}", row.raw_usage, row.cluster_usage,
               row.level_usage),
        std::move(place),
        writer.group_jobs(),
        writer.group_time()};
    writer.add_tres(
        lines, format("MaxJobs={} MaxJobsAccrue={} MaxSubmitJobs={} MaxWallPJ={}",
                      writer.counted_if_set(kMaxJobs, use.running_jobs),
                      writer.counted_if_set(kMaxJobsAccrue, writer.waiting()),
                      writer.counted_if_set(kMaxSubmit, use.live_jobs), writer.plain(kMaxWall)));
    lines.push_back("MinPrioThresh=" + writer.plain(kMinPriorityThreshold));
    lines.push_back("Comment=" + or_null_word(it.comment));
    print_record(std::move(lines));
  }

  void add_members(Names& lines, const Qos& of, const std::vector<LimitUse>& uses,
                   bool of_users) const {
    const char* kind = of_users ? "User" : "Account";
    lines.push_back(format("{} Limits{}", kind, one_line_ ? "=" : ""));
    const size_t before = lines.size();
    for (const LimitUse& use : uses) {
      if (use.id != of.id || (of_users ? use.user : use.account).empty()) continue;
      const std::string name = of_users ? name_and_uid(use.user) : use.account;
      const Names limits = LimitWriter{of.limits, use, tres_}.of_member();
      if (one_line_) {
        lines.push_back(format("{}={{{}}}", name, join(limits, " ")));
        continue;
      }
      lines.push_back("  " + name);
      for (const std::string& line : limits) lines.push_back("    " + line);
    }
    if (lines.size() == before) lines.push_back(format("{}No {}s", one_line_ ? "" : "    ", kind));
  }

  void print_qos(const Qos& it, const std::vector<LimitUse>& uses) const {
    // The first is of the whole QOS.
    const auto whole = std::ranges::find(uses, it.id, &LimitUse::id);
    if (whole == uses.end()) return;
    const LimitWriter writer{it.limits, *whole, tres_};
    Names lines = {format("QOS={}({})", it.name, it.id),
                   format("UsageRaw={:.6f}", billed_seconds(*whole)),
                   writer.group_jobs() + " " + writer.group_time()};
    writer.add_tres(lines, "MaxWallPJ=" + writer.plain(kMaxWall));
    const std::string_view mode =
        it.preempt_mode ? control::format_preempt_mode(it.preempt_mode) : "off";
    lines.insert(lines.end(),
                 {format("MinPrioThresh={} ", writer.plain(kMinPriorityThreshold)),
                  "MinTRESPJ=" + writer.of_one_job(kMinTres), "PreemptMode=" + to_upper(mode),
                  format("Priority={}", it.priority)});
    add_members(lines, it, uses, false);
    add_members(lines, it, uses, true);
    print_record(std::move(lines));
  }

  api::Session& session_;
  Names tres_;
  bool one_line_;
};

}  // namespace

Result<> show_limits_in_use(api::Session& session, std::span<const std::string> words,
                            bool one_line) {
  control::Terms terms;
  for (const std::string& word : words) terms.push_back(control::read_term(word));
  const Names flags = control::take_items(terms, "f|lags");
  const Names users = control::take_items(terms, "u|sers");
  const Names accounts = control::take_items(terms, "a|ccounts");
  const Names qos = control::take_items(terms, "q|os");
  if (!terms.empty()) {
    const AccountTerm& term = terms[0];
    return fail_bare(format("invalid entity: {}{}{} for keyword:show assoc_mgr", term.key,
                            term.key.empty() ? "" : "=", term.value));
  }
  for (const std::string& flag : flags) {
    if (control::spells(flag, "a|ssociations q|os u|sers")) continue;
    return fail_bare(
        format("invalid flag '{}', valid options are 'Assoc, QOS, and/or Users'", flag));
  }
  const auto wants = [&](std::string_view spellings) {
    return flags.empty() || std::ranges::any_of(flags, [&](const auto& it) {
             return control::spells(it, spellings);
           });
  };
  BH_LET(const ClusterView cluster, fetch_cluster(session));
  LimitListing listing(session, cluster, one_line);
  print("Current Association Manager state\n");
  if (wants("u|sers")) BH_TRY(listing.users(users));
  if (wants("a|ssociations")) BH_TRY(listing.associations(accounts, users));
  return wants("q|os") ? listing.qos(qos) : Result<>();
}

}  // namespace bulkhead::front::inline cli
