// sacctmgr show transaction, event and reservation.
#include <algorithm>

#include "api/views/cells.h"
#include "api/views/listed_nodes.h"
#include "api/views/tres_text.h"
#include "base/hostlist.h"
#include "base/text.h"
#include "base/units.h"
#include "control/accounts/registry.h"
#include "front/cli/accounts/manager.h"
#include "front/cli/accounts/trail_pages.h"
#include "front/cli/listing/queries.h"
#include "model/periods.h"

namespace bulkhead::front::inline cli {
namespace {

using control::Names;
using control::take_items;
using control::Terms;

// Takes out a word that has no value.
bool take_switch(Terms& terms, std::string_view spellings) {
  return std::erase_if(terms, [&](const AccountTerm& term) {
           return term.key.empty() && control::spells(term.value, spellings);
         }) > 0;
}

bool admits_in_any_case(const Names& wanted, std::string_view value) {
  return wanted.empty() || std::ranges::any_of(wanted, [&](const std::string& it) {
           return equals_ignoring_case(it, value);
         });
}

// Sorted.
Result<Names> take_nodes(Terms& terms, std::string_view spellings) {
  const Names pieces = take_items(terms, spellings);
  if (pieces.empty()) return Names();
  BH_LET(Names nodes, expand_hostlist(join(pieces, ",")));
  sort_without_repeats(nodes);
  return nodes;
}

Result<uint64_t> take_count(Terms& terms, std::string_view spellings, uint64_t usual) {
  const Names given = take_items(terms, spellings);
  if (given.empty()) return usual;
  if (const auto count = parse_number<uint64_t>(given.back())) return *count;
  return fail("Invalid value for {} ({})", control::full_spelling(spellings), given.back());
}

std::string time_text(UnixTime time) { return api::time_cell(time, "Unknown").text; }

// What events and reservations share. By default, the span begins with yesterday.
struct PeriodQuery {
  ListTrail listing;
  bool has_start = false;
  bool is_of_this_cluster = true;

  Result<> read(Terms& terms, const ClusterView& cluster) {
    BH_LET(const std::optional<UnixTime> start, take_time(terms, "Star|t", cluster.now));
    BH_LET(const std::optional<UnixTime> end, take_time(terms, "En|d", cluster.now));
    BH_LET(const UnixTime midnight, read_past_time("today", cluster.now));
    BH_LET(const UnixTime yesterday, read_past_time("today", midnight - 1));
    const bool is_all_time = take_switch(terms, "All_T|ime");
    has_start = start || is_all_time;
    listing.after.time = start.value_or(is_all_time ? 0 : yesterday);
    listing.until = end.value_or(cluster.now);
    is_of_this_cluster = admits_in_any_case(take_items(terms, "Cl|usters"), cluster.name);
    is_of_this_cluster |= take_switch(terms, "All_C|lusters");
    return {};
  }
};

struct TransactionRow : Transaction {
  uint64_t id = 0;
};

Tres tres_of(const NodeEpisode& episode) {
  Tres tres;
  for (const auto& [name, amount] : episode.tres) tres[name] = static_cast<uint64_t>(amount);
  return tres;
}

struct EventFilter {
  Names kinds;
  Names nodes;
  Names reasons;
  Names states;
  Names users;
  uint64_t least_cpus = 0;
  uint64_t most_cpus = 0;
  bool only_open = false;

  Result<> read(Terms& terms) {
    kinds = take_items(terms, "Ev|ents");
    BH_LET(nodes, take_nodes(terms, "N|odes"));
    reasons = take_items(terms, "R|easons");
    states = take_items(terms, "Stat|es");
    users = take_items(terms, "U|sers");
    BH_LET(least_cpus, take_count(terms, "Mi|nCPUs", 0));
    BH_LET(most_cpus, take_count(terms, "Ma|xCPUs", UINT64_MAX));
    for (const std::string& flag : take_items(terms, "Co|ndFlags")) {
      if (!control::spells(flag, "Open")) return fail("Invalid CondFlags ({}): use Open", flag);
      only_open = true;
    }
    for (const std::string& kind : kinds) {
      if (!control::spells(kind, "C|luster N|ode"))
        return fail("Invalid Event ({}): use Cluster or Node", kind);
    }
    for (const std::string& state : states) {
      if (!control::spells(state, "DOWN DRAIN|ED DRAINING DRNG FAIL"))
        return fail("Invalid States ({}): a node's event is DOWN or DRAIN", state);
    }
    return {};
  }

  bool passes(const NodeEpisode& it) const {
    const auto is_node = [](const std::string& kind) { return control::spells(kind, "N|ode"); };
    const auto is_its = [&](const std::string& state) {
      return control::spells(state, "DOWN") == it.down;
    };
    const auto is_in_reason = [&](const std::string& text) {
      return to_lower(it.reason).find(to_lower(text)) != std::string::npos;
    };
    const uint64_t cpus = tres_of(it)["cpu"];
    return (kinds.empty() || std::ranges::any_of(kinds, is_node)) &&
           (nodes.empty() || std::ranges::binary_search(nodes, it.node)) &&
           (reasons.empty() || std::ranges::any_of(reasons, is_in_reason)) &&
           (states.empty() || std::ranges::any_of(states, is_its)) &&
           (admits(users, std::to_string(it.uid)) || holds(users, api::cached_user_name(it.uid))) &&
           cpus >= least_cpus && cpus <= most_cpus && (!only_open || it.end == 0);
  }
};

std::vector<SheetField<NodeEpisode>> event_fields(const ClusterView& cluster) {
  const auto duration = [now = cluster.now](const NodeEpisode& it) {
    return format_long_duration((it.end != 0 ? it.end : now) - it.start);
  };
  return {
      {"Cl|uster", "Cluster", 10, [&](const NodeEpisode&) { return cluster.name; }},
      {"ClusterN|odes", "Cluster Nodes", 20, BH_TEXT("")},
      {"CPU|Count CPUs", "CPU Cnt", 7, BH_TEXT(std::to_string(tres_of(r)["cpu"]))},
      {"D|uration", "Duration", 13, duration},
      {"En|d TimeE|nd", "TimeEnd", 19, BH_TEXT(time_text(r.end))},
      {"Ev|ent", "Event", 7, BH_TEXT("Node")},
      {"EventR|aw", "EventRaw", 8, BH_TEXT("2")},
      {"N|odeName", "NodeName", -15, BH_TEXT(r.node)},
      {"R|eason", "Reason", 30, BH_TEXT(r.reason)},
      {"Star|t TimeS|tart", "TimeStart", 19, BH_TEXT(time_text(r.start))},
      {"Stat|e", "State", 6,
       BH_TEXT(r.was_silent ? "DOWN*"
               : r.down     ? "DOWN"
                            : "DRAIN")},
      {"TR|ES", "TRES", 20, BH_TEXT(api::tres_text(tres_of(r), api::TresOrder::kAccounting))},
      {"U|ser", "User", 10, BH_TEXT(format("{}({})", api::cached_user_name(r.uid), r.uid))},
  };
}

struct ReservationRow : ReservedPeriod {
  double unused_seconds = 0;
};

Result<> find_unused_time(api::Session& session, ReservationRow& row, UnixTime now) {
  const UnixTime end = std::min(row.end, now);
  double unused = static_cast<double>(end - row.start);
  const ListHistory listing{.filter = {.reservations = {row.name}},
                            .since = row.start,
                            .until = end,
                            .with_earlier_attempts = true};
  BH_TRY(reported(session.for_each_page(listing, [&](JobPage& page) {
    for (const JobView& view : page.jobs) {
      const Job& job = view.job;
      if (!job.run || row.cpus == 0) continue;
      const int64_t seconds = std::min(job.end_time != 0 ? job.end_time : now, end) -
                              std::max(job.run->start_time, row.start);
      unused -= static_cast<double>(std::max<int64_t>(seconds, 0) * total_cpus(shares_of(job))) /
                static_cast<double>(row.cpus);
    }
  })));
  row.unused_seconds = std::max(unused, 0.0);
  return {};
}

}  // namespace

Result<> show_transactions(const ManagerCall& call) {
  BH_LET(const ClusterView site, fetch_site(call.session));
  Terms terms = read_conditions(call);
  const char* more = take_switch(terms, "WithA|ssociations") ? ",User,Account,Cluster" : "";
  const std::string fields = take_format(terms, format("Time,Action,Actor,Where,Info{}", more));
  BH_LET(const std::optional<UnixTime> start, take_time(terms, "S|tart", site.now));
  BH_LET(const std::optional<UnixTime> end, take_time(terms, "E|nd", site.now));
  const Names accounts = take_items(terms, "Acc|ounts Acct|s");
  const Names actions = take_items(terms, "Acti|ons");
  const Names actors = take_items(terms, "Acto|rs");
  const Names clusters = take_items(terms, "C|lusters");
  const Names ids = take_items(terms, "I|ds Txn");
  const Names users = take_items(terms, "U|sers");
  BH_TRY(require_no_condition(terms));
  std::vector<TransactionRow> rows;
  const auto take = [&](uint64_t id, const Transaction& it) {
    TransactionRow row{it, id};
    if (row.cluster.empty()) row.cluster = site.name;
    if (row.actor.empty()) row.actor = std::to_string(row.uid);
    if (admits_in_any_case(accounts, row.account) && admits_in_any_case(actions, row.action) &&
        admits(actors, row.actor) && admits_in_any_case(clusters, row.cluster) &&
        admits(ids, std::to_string(id)) && admits(users, row.user)) {
      rows.push_back(std::move(row));
    }
  };
  BH_TRY(reported(for_each_in_trail<Transaction>(
      call.session, {TrailKind::kTransactions, {start.value_or(0)}, end}, take)));
  return print_sheet<TransactionRow>(call.line,
                                     {{"Acc|ounts", "Account", 10, BH_TEXT(r.account)},
                                      {"Acti|on", "Action", 20, BH_TEXT(r.action)},
                                      {"Acto|r", "Actor", 10, BH_TEXT(r.actor)},
                                      {"C|lusters", "Cluster", 10, BH_TEXT(r.cluster)},
                                      {"ID", "ID", 6, BH_TEXT(std::to_string(r.id))},
                                      {"In|fo", "Info", 20, BH_TEXT(r.info)},
                                      {"T|imeStamp", "Time", 19, BH_TEXT(time_text(r.time))},
                                      {"U|sers", "User", 10, BH_TEXT(r.user)},
                                      {"W|here", "Where", 20, BH_TEXT(r.where)}},
                                     fields, rows);
}

Result<> show_events(const ManagerCall& call) {
  BH_LET(const ClusterView cluster, fetch_cluster(call.session));
  Terms terms = read_conditions(call);
  const std::string fields = take_format(terms, "Cluster,NodeName,Start,End,State,Reason,User");
  PeriodQuery query{{TrailKind::kNodeEpisodes}};
  BH_TRY(query.read(terms, cluster));
  EventFilter filter;
  BH_TRY(filter.read(terms));
  BH_TRY(require_no_condition(terms));
  // States alone ask for the nodes that are so now.
  filter.only_open |= !filter.states.empty() && !query.has_start;
  std::vector<NodeEpisode> rows;
  const auto take = [&](uint64_t /*id*/, const NodeEpisode& it) {
    if (query.is_of_this_cluster && it.start <= query.listing.until && filter.passes(it))
      rows.push_back(it);
  };
  BH_TRY(reported(for_each_in_trail<NodeEpisode>(call.session, query.listing, take)));
  for (const NodeView& node : cluster.nodes) {
    if (const auto episode = episode_of(node.spec, node.record)) take(0, *episode);
  }
  std::ranges::stable_sort(rows, {}, &NodeEpisode::start);
  return print_sheet(call.line, event_fields(cluster), fields, rows);
}

Result<> show_reserved_periods(const ManagerCall& call) {
  BH_LET(const api::ListedCluster cluster, fetch_cluster(call.session));
  Terms terms = read_conditions(call);
  const std::string fields = take_format(terms, "Cluster,Name,TRES,Start,End,UnusedWall");
  PeriodQuery query{{TrailKind::kReservations}};
  BH_TRY(query.read(terms, cluster));
  const Names names = take_items(terms, "Na|mes");
  BH_LET(const Names nodes, take_nodes(terms, "No|des"));
  BH_TRY(require_no_condition(terms));
  std::vector<ReservationRow> rows;
  const auto take = [&](uint64_t /*id*/, const ReservedPeriod& it) {
    if (query.is_of_this_cluster && it.start <= query.listing.until && admits(names, it.name) &&
        (nodes.empty() || holds_any(nodes, expand_hostlist(it.nodes).value_or(Names())))) {
      rows.push_back({it});
    }
  };
  BH_TRY(reported(for_each_in_trail<ReservedPeriod>(call.session, query.listing, take)));
  for (const Reservation& reservation : cluster.reservations) {
    take(0, period_of(reservation, [&](const std::string& name) {
           const api::ListedNode* node = cluster.find_node(name);
           return node != nullptr ? &node->spec : nullptr;
         }));
  }
  std::ranges::stable_sort(rows, {}, &ReservationRow::start);
  if (to_lower("," + fields).find(",u") != std::string::npos) {
    for (ReservationRow& row : rows) BH_TRY(find_unused_time(call.session, row, cluster.now));
  }
  return print_sheet<ReservationRow>(
      call.line,
      {{"C|luster", "Cluster", 10, [&](const ReservationRow&) { return cluster.name; }},
       {"E|nd TimeE|nd", "TimeEnd", 19, BH_TEXT(time_text(r.end))},
       {"Na|me", "Name", 15, BH_TEXT(r.name)},
       {"No|deNames", "NodeName", -15, BH_TEXT(r.nodes)},
       {"S|tart TimeS|tart", "TimeStart", 19, BH_TEXT(time_text(r.start))},
       {"TR|ES", "TRES", 30, BH_TEXT(format("cpu={}", r.cpus))},
       {"U|nusedWall", "UnusedWall", 10, BH_TEXT(format("{:.6f}", r.unused_seconds))}},
      fields, rows);
}

}  // namespace bulkhead::front::inline cli
