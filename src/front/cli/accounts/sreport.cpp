#include <pwd.h>

#include <algorithm>

#include "base/clock.h"
#include "base/text.h"
#include "control/accounts/flat_file.h"
#include "front/cli/accounts/sheet.h"
#include "front/cli/accounts/usage_report.h"
#include "front/cli/commands.h"
#include "front/cli/listing/columns.h"
#include "front/cli/listing/queries.h"

namespace bulkhead::front::inline cli {
namespace {

constexpr Flag kFlags[] = {
    {'a', "all_clusters", "", "every cluster, which is this one"},
    kClustersFlag,
    kLocalFlag,
    kNoHeaderFlag,
    kParsableFlag,
    kParsable2Flag,
    {'t', "time", "UNIT", "Seconds, Minutes, Hours, Percent, SecPer, MinPer or HourPer"},
    {'T', "tres", "LIST", "the TRES to report in place of CPUs, or ALL", "SREPORT_TRES"},
};

constexpr CommandSyntax kSyntax = {
    "REPORT [start=TIME] [end=TIME] [accounts=LIST] [users=LIST] [format=FIELDS]",
    "Report what jobs were allocated; by default, yesterday. The reports are:\n"
    "  cluster Utilization\n"
    "  cluster AccountUtilizationByUser [tree]\n"
    "  cluster UserUtilizationByAccount\n"
    "  user TopUsage [TopCount=N] [group]",
    "sreport -t hours user top start=2026-01-01 end=now", kFlags, "quiet verbose"};

enum class ReportKind : uint8_t { kUtilization, kByAccount, kByUser, kTopUsers };

struct TimeUnit {
  std::string_view spellings;
  std::string_view title;
  int seconds = 0;  // 0: only the percentage
  bool with_percent = false;
};

constexpr TimeUnit kUnits[] = {
    {"M|inutes", "Minutes", 60},
    {"S|econds", "Seconds", 1},
    {"H|ours", "Hours", 3600},
    {"P|ercent", "Percentage of Total", 0},
    {"SecP|er", "Seconds/Percentage of Total", 1, true},
    {"MinP|er", "Minutes/Percentage of Total", 60, true},
    {"HourP|er", "Hours/Percentage of Total", 3600, true},
};

struct Report {
  ReportKind kind = ReportKind::kUtilization;
  ReportScope scope;
  TimeUnit unit;
  std::string fields;
  bool names_tres = false;
  bool as_tree = false;
  bool merges_accounts = false;
  size_t top_count = 10;
};

struct ReportRow {
  std::string account;
  std::string user;
  std::string tres;
  double used = 0;
  double capacity = 0;
  double down = 0;
};

Result<ReportKind> read_kind(const std::vector<std::string>& words) {
  const std::string topic = words.empty() ? "" : words[0];
  const std::string name = words.size() < 2 ? "" : words[1];
  if (control::spells(topic, "cl|uster")) {
    if (control::spells(name, "Ut|ilization")) return ReportKind::kUtilization;
    if (control::spells(name, "Ac|countUtilizationByUser AU")) return ReportKind::kByAccount;
    if (control::spells(name, "UserU|tilizationByAccount UA")) return ReportKind::kByUser;
  }
  if (control::spells(topic, "u|ser") && control::spells(name, "T|opUsage TopUsers"))
    return ReportKind::kTopUsers;
  return fail(
      "The report \"{}\" is not supported: use cluster Utilization, cluster "
      "AccountUtilizationByUser, cluster UserUtilizationByAccount or user TopUsage",
      trim(topic + " " + name));
}

Result<> read_span(ReportScope& scope, std::vector<AccountTerm>& terms, UnixTime now) {
  BH_LET(const std::optional<UnixTime> start, take_time(terms, "S|tart", now));
  BH_LET(const std::optional<UnixTime> end, take_time(terms, "E|nd", now));
  BH_LET(const UnixTime midnight, read_past_time("today", now));
  BH_LET(const UnixTime yesterday, read_past_time("today", midnight - 1));
  scope.start = start.value_or(yesterday);
  scope.end = end.value_or(scope.start < midnight ? midnight : now);
  if (scope.end >= scope.start) return {};
  return fail("The report would end at {}, before its start at {}", format_timestamp(scope.end),
              format_timestamp(scope.start));
}

Result<> read_options(Report& report, const CommandLine& line, const ClusterView& cluster) {
  std::vector<AccountTerm> terms;
  for (size_t i = 2; i < line.operands.size(); ++i) {
    const std::string& word = line.operands[i];
    if (report.kind == ReportKind::kByAccount && control::spells(word, "Tree")) {
      report.as_tree = true;
    } else if (report.kind == ReportKind::kTopUsers && control::spells(word, "G|roup")) {
      report.merges_accounts = true;
    } else if (!control::spells(word, "All_clusters")) {
      terms.push_back(control::read_term(word));
    }
  }
  BH_TRY(read_span(report.scope, terms, cluster.now));
  report.fields = join(control::take_items(terms, "F|ormat"), ",");
  for (const std::string& name : control::take_items(terms, "C|lusters")) {
    if (name != cluster.name) return fail("No cluster '{}' is known", name);
  }
  if (report.kind != ReportKind::kUtilization) {
    for (const auto& it : control::take_items(terms, "A|ccounts"))
      report.scope.accounts.push_back(to_lower(it));
    report.scope.users = control::take_items(terms, "U|sers");
  }
  if (report.kind == ReportKind::kTopUsers) {
    for (const std::string& text : control::take_items(terms, "Top|Count")) {
      const auto count = parse_number<uint32_t>(text);
      if (!count) return fail("Invalid value for TopCount ({})", text);
      report.top_count = *count;
    }
  }
  return require_no_condition(terms);
}

Result<> read_units(Report& report, const CommandLine& line, const ClusterView& cluster) {
  const std::string unit = line.value("time").value_or("Minutes");
  const auto* found = std::ranges::find_if(
      kUnits, [&](const TimeUnit& it) { return control::spells(unit, it.spellings); });
  if (found == std::end(kUnits)) return fail("Unknown time format {}", unit);
  report.unit = *found;
  const std::vector<std::string> known = tres_names(cluster);
  std::vector<std::string>& tres = report.scope.tres =
      control::list_items(to_lower(line.joined("tres")));
  report.names_tres = !tres.empty();
  if (tres.empty()) tres = {"cpu"};
  if (holds(tres, "all")) tres = known;
  for (const std::string& name : tres) {
    if (!holds(known, name)) return fail("No TRES {} is known: use {}", name, join(known, ","));
  }
  return {};
}

using Parents = std::map<std::string, std::string>;  // by account

Result<Parents> fetch_parents(api::Session& session, const Report& report) {
  Parents parents;
  if (report.kind != ReportKind::kByAccount) return parents;
  BH_LET(const AccountsReply reply, ask_accounts(session, {.where = {{"User", ""}}}));
  for (const AccountEntry& entry : reply.entries) {
    const auto& it = std::get<Association>(entry.body);
    parents[it.account] = it.parent;
  }
  return parents;
}

// What a draining node's jobs still held does not count as down, whoever's they are.
bool needs_every_job(const Report& report) {
  const std::vector<Column> columns =
      parse_account_format(report.fields).value_or(ColumnFormat()).columns;
  return std::ranges::any_of(
      columns, [](const Column& it) { return control::spells(it.field, "D|own I|dle"); });
}

std::vector<UsageLine> make_lines(const Report& report, const Parents& parents,
                                  std::vector<UsageLine> usage) {
  if (report.kind == ReportKind::kUtilization) {
    UsageLine total{.used = UsedSeconds(report.scope.tres.size())};
    for (const UsageLine& line : usage) add_seconds(total.used, line.used);
    return std::vector{total};
  }
  if (report.kind != ReportKind::kByAccount) {
    usage = arrange_by_size(std::move(usage), report.merges_accounts, report.scope);
    if (report.kind == ReportKind::kTopUsers)
      usage.resize(std::min(usage.size(), report.top_count));
    return usage;
  }
  return arrange_in_tree(usage, parents, report.scope);
}

std::string proper_name(const std::string& user) {
  const passwd* entry = user.empty() ? nullptr : getpwnam(user.c_str());
  const std::string text = entry != nullptr && entry->pw_gecos != nullptr ? entry->pw_gecos : "";
  return text.substr(0, text.find(','));
}

std::string amount_text(const TimeUnit& unit, double seconds, double total) {
  std::string percent = format("{:.2f}%", total > 0 ? 100 * seconds / total : 0);
  if (unit.seconds == 0) return percent;
  return format("{:.0f}", seconds / unit.seconds) + (unit.with_percent ? "(" + percent + ")" : "");
}

std::vector<SheetField<ReportRow>> report_fields(const Report& report, const std::string& cluster,
                                                 double largest) {
  const int width = std::max(8, static_cast<int>(format("{:.0f}", largest).size())) +
                    (report.unit.with_percent ? 9 : 0);
  const auto amount = [unit = report.unit](double (*seconds)(const ReportRow&)) {
    return [=](const ReportRow& row) { return amount_text(unit, seconds(row), row.capacity); };
  };
  const auto used = amount([](const ReportRow& row) { return row.used; });
  const auto none = amount([](const ReportRow&) { return 0.0; });
  return {
      {"Ac|counts", "Account", report.as_tree ? -20 : 15, BH_TEXT(r.account)},
      {"Al|located", "Allocated", width, used},
      {"C|lusters", "Cluster", 9, [cluster](const ReportRow&) { return cluster; }},
      {"D|own", "Down", width, amount([](const ReportRow& row) { return row.down; })},
      {"E|nergy", "Energy", report.unit.with_percent ? 17 : 8, none,
       "always 0: energy is not measured"},
      {"I|dle", "Idle", width, amount([](const ReportRow& row) {
         return std::max(0.0, row.capacity - row.used - row.down);
       })},
      {"L|ogin", "Login", 9, BH_TEXT(r.user)},
      {"O|verCommitted", "Over Comm", width,
       amount([](const ReportRow& row) { return std::max(0.0, row.used - row.capacity); })},
      {"Pl|anned Res|erved", "Planned", width, none,
       "always 0: time that is kept for waiting jobs counts as idle"},
      {"PlannedD|own", "PLND Down", width, none, "always 0: maintenance counts as down or idle"},
      {"Pr|operName", "Proper Name", 15, BH_TEXT(proper_name(r.user))},
      {"Rep|orted", "Reported", width, amount([](const ReportRow& row) { return row.capacity; })},
      {"T|resName", "TRES Name", 14, BH_TEXT(r.tres)},
      {"U|sed", "Used", width, used},
  };
}

std::string default_fields(const Report& report) {
  if (report.kind == ReportKind::kUtilization) {
    return format("Cluster,{}Allocated,Down,PlannedDown,Idle,Planned,Reported",
                  report.names_tres ? "TresName," : "");
  }
  return format(
      "Cluster,{},{}",
      report.kind == ReportKind::kByAccount ? "Account,Login,Proper" : "Login,Proper,Account",
      report.names_tres ? "TresName,Used" : "Used,Energy");
}

std::string title_of(const Report& report) {
  std::string name = "Cluster Utilization";
  if (report.kind == ReportKind::kByAccount) name = "Cluster/Account/User Utilization";
  if (report.kind == ReportKind::kByUser) name = "Cluster/User/Account Utilization";
  if (report.kind == ReportKind::kTopUsers) name = format("Top {} Users", report.top_count);
  const ReportScope& scope = report.scope;
  const std::string_view measure = report.unit.seconds == 0 ? ""
                                   : report.names_tres      ? "TRES "
                                                            : "CPU ";
  return format(
      "{} {} - {}{}\nUsage reported in {}{}", name, format_timestamp(scope.start),
      format_timestamp(scope.end - 1),
      report.kind == ReportKind::kUtilization ? "" : format(" ({} secs)", scope.end - scope.start),
      measure, report.unit.title);
}

Result<> run(const CommandLine& line) {
  Report report;
  BH_LET(report.kind, read_kind(line.operands));
  api::Session session;
  BH_TRY(check_clusters_flag(session, line));
  BH_LET(ClusterView cluster, fetch_cluster(session, {.with_outages = true}));
  BH_TRY(read_options(report, line, cluster));
  BH_TRY(read_units(report, line, cluster));
  if (report.kind == ReportKind::kUtilization)
    BH_TRY(add_earlier_outages(session, cluster, report.scope));
  BH_LET(const Parents parents, fetch_parents(session, report));
  std::vector<std::string> accounts;
  if (!needs_every_job(report)) accounts = accounts_to_fetch(report.scope, parents);
  BH_LET(ClusterUsage fetched, fetch_usage(session, cluster, report.scope, std::move(accounts)));
  const std::vector<UsageLine> lines = make_lines(report, parents, std::move(fetched.lines));
  const UsedSeconds capacity = capacity_of(cluster, report.scope);
  std::vector<ReportRow> rows;
  double largest = 0;
  for (const UsageLine& usage : lines) {
    for (size_t i = 0; i < capacity.size(); ++i) {
      rows.push_back({std::string(report.as_tree ? usage.depth : 0, ' ') + usage.account,
                      usage.user, report.scope.tres[i], usage.used[i], capacity[i],
                      fetched.down[i]});
      largest = std::max(
          {largest, usage.used[i], report.kind == ReportKind::kUtilization ? capacity[i] : 0});
    }
  }
  return print_sheet(line, report_fields(report, cluster.name, largest),
                     report.fields.empty() ? default_fields(report) : report.fields, rows,
                     title_of(report));
}

Catalogue catalogue() { return {catalogue_of(report_fields({}, "", 0))}; }

}  // namespace

constexpr Command kSreportCommand{"sreport", &kSyntax, run, catalogue};

}  // namespace bulkhead::front::inline cli
