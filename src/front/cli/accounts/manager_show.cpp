#include <algorithm>

#include "base/text.h"
#include "control/accounts/filter.h"
#include "control/accounts/flat_file.h"
#include "control/accounts/registry.h"
#include "front/cli/accounts/manager.h"
#include "front/cli/print_document.h"
#include "front/console/console.h"

namespace bulkhead::front::inline cli {
namespace {

using enum AccountSubject;

struct ShowOptions {
  AccountCommand question;
  std::string fields;
  bool as_tree = false;
  bool with_associations = false;
  bool with_coordinators = false;
  bool without_limits = false;
  bool without_parents = false;
  bool raw_qos = false;
  bool only_defaults = false;
  bool of_wckeys = false;
  std::vector<std::string> wckeys;
};

Result<> read_word(ShowOptions& options, const std::string& word) {
  std::vector<AccountTerm>& where = options.question.where;
  AccountTerm term = control::read_term(word);
  if (control::spells(term.key, "Fo|rmat")) {
    options.fields += term.value + ",";
  } else if (control::spells(word, "Where")) {
    return {};
  } else if (control::spells(word, "Tree")) {
    options.as_tree = true;
  } else if (control::spells(word, "WithA|ssociations")) {
    options.with_associations = true;
  } else if (control::spells(word, "WithC|oordinators")) {
    options.with_coordinators = true;
  } else if (control::spells(word, "WithS|ubAccounts")) {
    where.push_back({"WithSubAccounts"});
  } else if (control::spells(word, "WOPL|imits WOPI|nfo WithR|awQOSLevel")) {
    options.without_parents |= control::spells(word, "WOPI|nfo");
    where.push_back({"Raw"});
    options.raw_qos |= control::spells(word, "WithR|awQOSLevel");
  } else if (control::spells(word, "WOL|imits")) {
    options.without_limits = true;
  } else if (control::spells(word, "OnlyD|efaults") && options.question.subject == kAssociation) {
    options.only_defaults = true;
  } else if (control::spells(word, "WithD|eleted WithF|ed")) {
    return fail("{} is not supported", word);
  } else if (options.of_wckeys &&
             (term.key.empty() || control::spells(term.key, "N|ames W|CKeys"))) {
    for (std::string& key : control::list_items(to_lower(term.value)))
      options.wckeys.push_back(std::move(key));
  } else {
    if (term.key.empty()) term.key = "Name";
    where.push_back(std::move(term));
  }
  return {};
}

std::string default_fields(const ShowOptions& options) {
  const std::string coordinators = options.with_coordinators ? ",Coord" : "";
  const auto association = [&](std::string_view fields) {
    constexpr const char* kMaxima =
        "MaxJobs,MaxNodes,MaxCPUs,MaxSubmit,MaxWall,MaxCPUMins,QOS,DefaultQOS";
    return options.with_associations ? format(",Cluster,{},{}", fields, kMaxima) : "";
  };
  const auto limits = [&](const std::string& fields) {
    return options.without_limits ? "" : fields;
  };
  switch (options.question.subject) {
    case kAccount:
      return "Account,Descr,Org" +
             association(
                 "ParentName,User,Share,Priority,GrpJobs,GrpNodes,GrpCPUs,GrpMem,"
                 "GrpSubmit,GrpWall,GrpCPUMins") +
             coordinators;
    case kUser:
      if (options.of_wckeys) return "WCKey,Cluster,User";
      return "User,DefaultAccount,Admin" + association("Account,Partition,Share,Priority") +
             coordinators;
    case kCoordinator:
      return "User,Coord";
    case kQos:
      return "Name,Priority,GraceTime,Preempt,PreemptExemptTime,PreemptMode,Flags,UsageThres,"
             "UsageFactor,GrpTRES,GrpTRESMins,GrpTRESRunMins,GrpJobs,GrpSubmit,GrpWall,MaxTRES,"
             "MaxTRESPerNode,MaxTRESMins,MaxWall,MaxTRESPU,MaxJobsPU,MaxSubmitPU,MaxTRESPA,"
             "MaxJobsPA,MaxSubmitPA,MinTRES";
    case kCluster:
      return "Cluster,ControlHost,ControlPort,RPC" +
             limits(
                 ",Share,GrpJobs,GrpTRES,GrpSubmit,MaxJobs,MaxTRES,MaxSubmit,MaxWall,QOS,"
                 "DefaultQOS");
    default:
      return "Cluster,Account,User,Partition" +
             limits(
                 ",Share,Priority,GrpJobs,GrpTRES,GrpSubmit,GrpWall,GrpTRESMins,MaxJobs,MaxTRES,"
                 "MaxTRESPerNode,MaxSubmit,MaxWall,MaxTRESMins,QOS,DefaultQOS,GrpTRESRunMins");
  }
}

std::string qos_text(std::vector<std::string> qos, bool is_raw) {
  if (is_raw) return join(qos, ",");
  std::erase_if(qos, [](const std::string& name) { return name.starts_with('-'); });
  for (std::string& name : qos) name.erase(0, name.starts_with('+') ? 1 : 0);
  return join(qos, ",");
}

// A row for each association, or for an account, user or QOS that is listed without any.
std::vector<ManagerRow> make_rows(const AccountsReply& reply, const ShowOptions& options) {
  std::vector<ManagerRow> rows;
  rows.reserve(reply.entries.size());
  ManagerRow owner;
  TreeIndent indent;
  std::vector<AccountTerm> where = options.question.where;
  const std::vector<std::string> named = control::take_items(where, "C|lusters");
  const std::string cluster = named.empty() ? "" : control::cluster_key(named[0], reply.cluster);
  for (const AccountEntry& entry : reply.entries) {
    const auto* association = std::get_if<Association>(&entry.body);
    if (association == nullptr) {
      owner = {.account = std::get_if<Account>(&entry.body),
               .user = std::get_if<AccountUser>(&entry.body),
               .qos = std::get_if<Qos>(&entry.body)};
      if (owner.account != nullptr) owner.account_name = owner.account->name;
      if (owner.user != nullptr) {
        owner.coordinators = join(owner.user->coordinates, ",");
        owner.default_account = control::default_account_on(*owner.user, cluster);
      }
      if (!options.of_wckeys) rows.push_back(owner);
      if (!options.of_wckeys || owner.user == nullptr) continue;
      for (const std::string& key : owner.user->wckeys) {
        if (admits(options.wckeys, key))
          rows.push_back({.cluster = cluster.empty() ? reply.cluster : cluster,
                          .user = owner.user,
                          .wckey = key});
      }
      continue;
    }
    if (!rows.empty() && rows.back().association == nullptr) rows.pop_back();
    ManagerRow& row = rows.emplace_back(owner);
    row.cluster = association->cluster.empty() ? reply.cluster : association->cluster;
    row.association = association;
    row.account_name = options.as_tree ? indent(*association) : association->account;
    row.qos_list = qos_text(association->qos, options.raw_qos);
    if (!options.without_parents) row.parent = association->parent;
    if (row.user != nullptr)
      row.default_account = control::default_account_on(*row.user, association->cluster);
  }
  return rows;
}

Result<> fill_coordinators(api::Session& session, std::vector<ManagerRow>& rows) {
  BH_LET(const AccountsReply reply, ask_accounts(session, {.subject = kCoordinator}, true));
  control::ByName<std::vector<std::string>> coordinators;
  for (const AccountEntry& entry : reply.entries) {
    const auto& user = std::get<AccountUser>(entry.body);
    for (const std::string& account : user.coordinates) coordinators[account].push_back(user.name);
  }
  for (ManagerRow& row : rows) row.coordinators = join(coordinators[row.account->name], ",");
  return {};
}

Result<> fill_ancestry(api::Session& session, std::vector<ManagerRow>& rows) {
  BH_LET(const Ancestry ancestry, Ancestry::fetch(session));
  for (ManagerRow& row : rows) {
    if (row.association == nullptr) continue;
    row.parent_id = ancestry.parent_id(*row.association);
    row.lineage = ancestry.lineage(*row.association);
  }
  return {};
}

Result<> mark_defaults(api::Session& session, std::vector<ManagerRow>& rows) {
  BH_LET(const AccountsReply reply, ask_accounts(session, {.subject = kUser}));
  control::ByName<AccountUser> users;
  for (const AccountEntry& entry : reply.entries) {
    const auto& user = std::get<AccountUser>(entry.body);
    users[user.name] = user;
  }
  for (ManagerRow& row : rows) {
    const Association& it = *row.association;
    row.is_default = control::default_account_on(users[it.user], it.cluster) == it.account;
  }
  return {};
}

Result<> show_records(const ManagerCall& call, ShowOptions options) {
  options.with_associations = call.line.has("associations") && !options.of_wckeys;
  for (size_t i = 1; i < call.words.size(); ++i) BH_TRY(read_word(options, call.words[i]));
  const AccountSubject subject = options.question.subject;
  if (options.with_associations && !options.of_wckeys && subject != kCoordinator)
    options.question.where.push_back({"WithAssoc"});
  if (options.fields.empty()) options.fields = default_fields(options);
  BH_LET(const AccountsReply reply, ask_accounts(call.session, options.question, true));
  std::vector<ManagerRow> rows = make_rows(reply, options);
  const std::string named = to_lower(options.fields);
  const bool as_document = wants_document(call.line);
  const auto names = [&](const char* part) {
    return as_document || named.find(part) != std::string::npos;
  };
  if (subject == kAccount && names("coo")) BH_TRY(fill_coordinators(call.session, rows));
  if (names("parenti") || names("lin")) BH_TRY(fill_ancestry(call.session, rows));
  if (subject == kAssociation && (options.only_defaults || as_document))
    BH_TRY(mark_defaults(call.session, rows));
  if (options.only_defaults)
    std::erase_if(rows, [](const ManagerRow& it) { return !it.is_default; });
  if (as_document)
    return print_manager_document(call.line, subject, options.of_wckeys, reply.cluster, rows);
  if (subject == kCoordinator) {
    const std::vector<std::string> wanted =
        control::take_items(options.question.where, "A|ccounts Acct|s");
    std::erase_if(rows, [&](const ManagerRow& row) {
      return !wanted.empty() && std::ranges::none_of(wanted, [&](const auto& it) {
        return holds(row.user->coordinates, to_lower(it));
      });
    });
  }
  return print_sheet(call.line, manager_fields(options.as_tree), options.fields, rows);
}

struct OtherEntity {
  std::string_view spellings;
  Result<> (*show)(const ManagerCall&);
};

constexpr OtherEntity kOtherEntities[] = {{"Con|figuration", show_configuration},
                                          {"E|vents", show_events},
                                          {"P|roblems", show_problems},
                                          {"Rese|rvations", show_reserved_periods},
                                          {"Tra|nsactions Txn", show_transactions}};

}  // namespace

Result<> show_accounts(const ManagerCall& call) {
  const std::string entity = call.words.empty() ? "" : call.words[0];
  const std::optional<AccountSubject> subject = read_subject(entity);
  if (control::spells(entity, "W|CKeys"))
    return show_records(call, {.question = {.subject = kUser}, .of_wckeys = true});
  if (control::spells(entity, "TRES")) return show_tres(call);
  if (wants_document(call.line) && (!subject || subject == kCoordinator)) {
    return fail(
        "--json and --yaml are supported for account, association, cluster, qos, tres, user and "
        "wckey");
  }
  if (subject) return show_records(call, {.question = {.subject = *subject}});
  for (const OtherEntity& other : kOtherEntities) {
    if (control::spells(entity, other.spellings)) return other.show(call);
  }
  if (control::spells(entity, "Fe|derations I|nstances Res|ources Run|awayJobs St|ats"))
    return fail("show {} is not supported", entity);
  print_bare_error("No valid entity in list command");
  print_bare_error(
      "Input line must include \"Account\", \"Association\", \"Cluster\", "
      "\"Configuration\", \"Coordinator\", \"Event\", \"Problem\", \"QOS\", \"Reservation\", "
      "\"Transaction\", \"TRES\", \"User\", or \"WCKey\"");
  return already_reported();
}

}  // namespace bulkhead::front::inline cli
