// sacctmgr show --json and --yaml, in the layout of Slurm's v0.0.43.
#include "api/views/tres_text.h"
#include "base/text.h"
#include "front/cli/accounts/manager.h"
#include "front/cli/print_document.h"

namespace bulkhead::front::inline cli {
namespace {

using enum LimitKind;
using Limits = std::vector<AccountLimit>;
using LimitPaths = std::initializer_list<std::pair<std::string_view, LimitKind>>;

void write_limits(api::Document& out, const Limits& limits, LimitPaths paths) {
  for (const auto& [path, kind] : paths) {
    if (!control::counts_tres(kind)) {
      const AccountLimit* limit = control::find_limit(limits, kind);
      api::write_limit(out, path,
                       limit != nullptr ? std::optional<int64_t>(limit->value) : std::nullopt);
      continue;
    }
    out.open_list(path);
    for (const AccountLimit& limit : limits) {
      if (limit.kind != kind) continue;
      const api::TresParts parts = api::split_tres(limit.tres);
      out.open_object();
      out.text("type", parts.type);
      out.text("name", parts.name);
      out.number("count", static_cast<int64_t>(limit.value));
      out.close();
    }
    out.close();
  }
}

void write_factor(api::Document& out, std::string_view path, std::optional<double> factor) {
  out.open_object(path);
  out.flag("set", factor.has_value());
  out.flag("infinite", false);
  out.real("number", factor.value_or(0));
  out.close();
}

// DenyOnLimit is DENY_LIMIT, and so on, by bit.
std::vector<std::string> flag_names(uint32_t flags) {
  std::vector<std::string> names;
  for (const std::string_view name :
       split_words("DENY_LIMIT ENFORCE_USAGE_THRESHOLD NO_RESERVE PARTITION_MAXIMUM_NODE "
                   "PARTITION_MINIMUM_NODE OVERRIDE_PARTITION_QOS PARTITION_TIME_LIMIT "
                   "REQUIRED_RESERVATION NO_DECAY USAGE_FACTOR_SAFE")) {
    if ((flags & 1) != 0) names.emplace_back(name);
    flags >>= 1;
  }
  return names;
}

void write_qos(api::Document& out, const Qos& qos) {
  out.text("description", qos.description);
  out.texts("flags", flag_names(qos.flags));
  out.number("id", qos.id);
  out.number("limits/grace_time", qos.grace_seconds);
  write_limits(out, qos.limits,
               {{"limits/max/active_jobs/accruing", kGrpJobsAccrue},
                {"limits/max/active_jobs/count", kGrpJobs},
                {"limits/max/jobs/count", kGrpSubmit},
                {"limits/max/jobs/active_jobs/per/account", kMaxJobsPerAccount},
                {"limits/max/jobs/active_jobs/per/user", kMaxJobs},
                {"limits/max/jobs/per/account", kMaxSubmitPerAccount},
                {"limits/max/jobs/per/user", kMaxSubmit},
                {"limits/max/tres/total", kGrpTres},
                {"limits/max/tres/minutes/total", kGrpTresMins},
                {"limits/max/tres/minutes/per/qos", kGrpTresRunMins},
                {"limits/max/tres/minutes/per/job", kMaxTresMins},
                {"limits/max/tres/minutes/per/account", kMaxTresRunMinsPerAccount},
                {"limits/max/tres/minutes/per/user", kMaxTresRunMins},
                {"limits/max/tres/per/account", kMaxTresPerAccount},
                {"limits/max/tres/per/job", kMaxTres},
                {"limits/max/tres/per/node", kMaxTresPerNode},
                {"limits/max/tres/per/user", kMaxTresPerUser},
                {"limits/max/wall_clock/per/qos", kGrpWall},
                {"limits/max/wall_clock/per/job", kMaxWall},
                {"limits/max/accruing/per/account", kMaxJobsAccruePerAccount},
                {"limits/max/accruing/per/user", kMaxJobsAccrue},
                {"limits/min/priority_threshold", kMinPriorityThreshold},
                {"limits/min/tres/per/job", kMinTres}});
  write_factor(out, "limits/factor", qos.limit_factor);
  out.text("name", qos.name);
  out.texts("preempt/list", qos.preempts);
  out.texts(
      "preempt/mode",
      {qos.preempt_mode ? to_upper(control::format_preempt_mode(qos.preempt_mode)) : "DISABLED"});
  api::write_amount(out, "preempt/exempt_time", qos.exempt_seconds);
  api::write_amount(out, "priority", qos.priority);
  write_factor(out, "usage_factor", qos.usage_factor);
  write_factor(out, "usage_threshold", qos.usage_threshold);
}

void write_place(api::Document& out, const ManagerRow& row) {
  out.text("account", row.association->account);
  out.text("cluster", row.cluster);
  out.number("id", row.association->id);
  out.text("partition", row.association->partition);
  out.text("user", row.association->user);
}

void write_association(api::Document& out, const ManagerRow& row) {
  const Association& it = *row.association;
  write_place(out, row);
  out.text("comment", it.comment);
  out.text("default/qos", it.default_qos);
  out.flag("is_default", row.is_default);
  out.text("lineage", row.lineage);
  write_limits(out, it.limits,
               {{"max/jobs/per/count", kGrpJobs},
                {"max/jobs/per/accruing", kGrpJobsAccrue},
                {"max/jobs/per/submitted", kGrpSubmit},
                {"max/jobs/per/wall_clock", kMaxWall},
                {"max/jobs/active", kMaxJobs},
                {"max/jobs/accruing", kMaxJobsAccrue},
                {"max/jobs/total", kMaxSubmit},
                {"max/tres/total", kGrpTres},
                {"max/tres/group/minutes", kGrpTresMins},
                {"max/tres/group/active", kGrpTresRunMins},
                {"max/tres/minutes/total", kMaxTresRunMins},
                {"max/tres/minutes/per/job", kMaxTresMins},
                {"max/tres/per/job", kMaxTres},
                {"max/tres/per/node", kMaxTresPerNode},
                {"max/per/account/wall_clock", kGrpWall},
                {"min/priority_threshold", kMinPriorityThreshold}});
  out.text("parent_account", it.parent);
  api::write_amount(out, "priority", it.priority);
  out.texts("qos", it.qos);
  out.number("shares_raw", it.shares);
}

void write_named(api::Document& out, std::string_view path, const std::vector<std::string>& names) {
  out.objects(path, names, [&](const std::string& name) { out.text("name", name); });
}

// The rows are those of one account or user.
void write_owner(api::Document& out, std::span<const ManagerRow> rows) {
  out.open_list("associations");
  for (const ManagerRow& row : rows) {
    if (row.association != nullptr) print_item(out, row, write_place);
  }
  out.close();
  write_named(out, "coordinators", control::list_items(rows[0].coordinators));
  if (const Account* account = rows[0].account) {
    out.text("description", account->description);
    out.texts("flags", account->users_coordinate ? std::vector<std::string>{"UsersAreCoords"}
                                                 : std::vector<std::string>());
    out.text("name", account->name);
    out.text("organization", account->organization);
    return;
  }
  const AccountUser& user = *rows[0].user;
  out.texts("administrator_level", {std::string(control::format_authority(user.authority))});
  out.text("default/account", rows[0].default_account);
  out.text("default/wckey", user.default_wckey);
  out.text("name", user.name);
  write_named(out, "wckeys", user.wckeys);
}

void write_cluster(api::Document& out, const ManagerRow& row) {
  out.text("name", row.cluster);
  out.object("associations/root", [&] { write_place(out, row); });
}

void write_wckey(api::Document& out, const ManagerRow& row) {
  out.text("cluster", row.cluster);
  out.text("name", row.wckey);
  out.text("user", row.user->name);
}

}  // namespace

Result<> print_manager_document(const CommandLine& line, AccountSubject subject, bool of_wckeys,
                                const std::string& cluster, std::span<const ManagerRow> rows) {
  using enum AccountSubject;
  BH_LET(api::Document out, open_document(line));
  out.open_list(of_wckeys             ? "wckeys"
                : subject == kCluster ? "clusters"
                : subject == kAccount ? "accounts"
                : subject == kUser    ? "users"
                : subject == kQos     ? "qos"
                                      : "associations");
  while (!rows.empty()) {
    const ManagerRow& first = rows[0];
    size_t count = 1;
    if (of_wckeys) {
      print_item(out, first, write_wckey);
    } else if (subject == kCluster) {
      print_item(out, first, write_cluster);
    } else if (subject == kQos) {
      print_item(out, *first.qos, write_qos);
    } else if (subject == kAssociation) {
      print_item(out, first, write_association);
    } else {
      while (count < rows.size() && rows[count].account == first.account &&
             rows[count].user == first.user) {
        ++count;
      }
      print_item(out, rows.first(count), write_owner);
    }
    rows = rows.subspan(count);
  }
  out.close();
  finish_document(out, line, cluster);
  return {};
}

}  // namespace bulkhead::front::inline cli
