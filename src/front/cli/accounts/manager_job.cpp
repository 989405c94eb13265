// sacctmgr modify job.
#include <algorithm>

#include "api/views/selection.h"
#include "base/clock.h"
#include "base/text.h"
#include "base/users.h"
#include "control/accounts/registry.h"
#include "front/cli/accounts/manager.h"
#include "front/cli/listing/queries.h"
#include "front/console/console.h"

namespace bulkhead::front::inline cli {
namespace {

constexpr size_t kJobsInOneAmendment = 500;

Result<AmendJobs> read_amendment(const control::Terms& terms) {
  if (terms.empty()) return complain("You didn't give me anything to set");
  AmendJobs request;
  const std::pair<const char*, std::optional<std::string>*> texts[] = {
      {"A|dminComment", &request.admin_comment},
      {"Co|mment DerivedExitS|tring DerivedES", &request.comment},
      {"Ex|tra", &request.amendment.extra},
      {"N|ewWCKey", &request.wckey},
      {"Sy|stemComment", &request.amendment.system_comment}};
  for (const AccountTerm& term : terms) {
    const auto* text = std::ranges::find_if(
        texts, [&](const auto& it) { return control::spells(term.key, it.first); });
    const bool is_status = control::spells(term.key, "DerivedExitC|ode DerivedEC");
    if (term.sign != 0 || (text == std::end(texts) && !is_status)) {
      return complain(format("Unknown option: {}={}\nUse keyword 'where' to modify condition",
                             term.key, term.value));
    }
    if (!is_status) {
      *text->second = term.value;
      continue;
    }
    const auto status = parse_number<uint16_t>(term.value);
    if (!status) return complain(format("Invalid value for DerivedExitCode ({})", term.value));
    request.amendment.derived_status = *status;
  }
  return request;
}

struct JobChoice {
  ListHistory listing;
  std::optional<UnixTime> started_after;
  std::optional<UnixTime> ended_before;

  Result<> read(control::Terms terms, const ClusterView& site) {
    JobFilter& filter = listing.filter;
    const control::Names ids = control::take_items(terms, "J|obIDs Jobs Name");
    BH_LET(filter.jobs, api::parse_job_selectors(join(ids, ",")));
    filter.wckeys = control::take_items(terms, "W|CKeys");
    for (const std::string& name : control::take_items(terms, "U|sers")) {
      const std::optional<SystemUser> user = find_user(name);
      const std::optional<UserId> uid = user ? user->uid : parse_number<UserId>(name);
      if (!uid) return fail("Invalid user: {}", name);
      filter.users.push_back(*uid);
    }
    for (const std::string& name : control::take_items(terms, "C|lusters")) {
      if (!equals_ignoring_case(name, site.name))
        return fail("Only the jobs of the cluster {} are kept here", site.name);
    }
    BH_LET(started_after, take_time(terms, "S|tartTime", site.now));
    BH_LET(ended_before, take_time(terms, "E|ndTime", site.now));
    BH_TRY(require_no_condition(terms));
    if (!filter.jobs.empty()) return {};
    if (filter.users.empty() && filter.wckeys.empty())
      return complain("Say which jobs to modify, with JobID=, User= or WCKey=");
    BH_LET(const UnixTime midnight, read_past_time("today", site.now));
    listing.since = started_after.value_or(ended_before ? 0 : midnight);
    return {};
  }

  bool passes(const Job& job) const {
    return (!started_after || (job.run && job.run->start_time >= *started_after)) &&
           (!ended_before || (job.end_time != 0 && job.end_time <= *ended_before));
  }
};

}  // namespace

Result<> modify_jobs(const ManagerCall& call) {
  if (call.line.has("readonly")) return complain("Can't run this command in readonly mode.");
  const AccountCommand command = read_change(call, AccountVerb::kModify);
  BH_LET(AmendJobs request, read_amendment(command.set));
  BH_LET(const ClusterView site, fetch_site(call.session));
  JobChoice choice;
  BH_TRY(choice.read(command.where, site));
  const bool names_tasks = std::ranges::any_of(
      choice.listing.filter.jobs, [](const JobSelector& it) { return it.tasks.has_value(); });
  std::vector<JobSelector> chosen;
  std::string lines;
  bool has_waiting_tasks = false;
  BH_TRY(reported(call.session.for_each_page(choice.listing, [&](JobPage& page) {
    for (const JobView& view : page.jobs) {
      const Job& job = view.job;
      if (!choice.passes(job)) continue;
      has_waiting_tasks |= job.array && job.state == JobState::kPending;
      chosen.push_back({job.id});
      lines += format("  {} submitted at {}\n", job.id, format_timestamp(job.submit_time));
    }
  })));
  // They may share a record with other tasks.
  if (names_tasks && has_waiting_tasks)
    return complain("Use 'scontrol update' for single tasks of an array that still wait");
  if (chosen.empty()) {
    print(" Nothing modified\n");
    return already_reported();
  }
  print(" Modified jobs...\n" + lines);
  BH_LET(const bool confirmed, is_confirmed(call));
  Result<> outcome;
  for (size_t at = 0; confirmed && at < chosen.size(); at += kJobsInOneAmendment) {
    const auto some =
        std::span(chosen).subspan(at, std::min(kJobsInOneAmendment, chosen.size() - at));
    request.jobs.assign(some.begin(), some.end());
    BH_LET(const Changed changed, reported(call.session.ask<Changed>(request)));
    for (const auto& [job, why] : changed.exceptions)
      outcome = report_refusal("Job " + job + " was not modified", why);
  }
  return outcome;
}

}  // namespace bulkhead::front::inline cli
