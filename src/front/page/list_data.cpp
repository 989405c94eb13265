#include <algorithm>
#include <optional>
#include <span>

#include "base/result.h"
#include "front/page/job_search.h"
#include "front/page/page_data.h"
#include "front/page/waste.h"

namespace bulkhead::front::inline page {
namespace {

constexpr size_t kMostUsersShown = 100;

void write_waste(api::Document& out, const UserWaste& user) {
  out.text("user", user.user);
  out.number("jobs", user.jobs);
  for (size_t i = 0; i < kWasteKinds.size(); ++i) {
    const Waste& waste = user.kinds[i];
    out.open_object(kWasteKinds[i]);
    out.real("held", waste.jobs != 0 ? std::optional(waste.held) : std::nullopt);
    out.real("used", waste.jobs != 0 ? std::optional(waste.used) : std::nullopt);
    out.number("jobs", waste.jobs);
    out.number("unmeasured_jobs", waste.unmeasured_jobs);
    if (waste.worst != nullptr) {
      out.text("worst/label", waste.worst->label());
      out.number("worst/attempt", waste.worst->attempt);
      out.text("worst/name", waste.worst->name);
    }
    out.close();
  }
}

}  // namespace

std::string caller_data(const CallerView& caller) {
  api::Document out(api::Document::Syntax::kJson);
  out.text("user", caller.name);
  out.text("cluster", caller.cluster);
  return out.finish();
}

api::Answer<std::string> jobs_data(api::Session& session, const CallerView& caller, JobLists& lists,
                                   PageQuery query) {
  BH_LET(const uint32_t hours, query.take_number("hours", 0, 1, kMostListedHours));
  BH_LET(const JobSearch search, take_job_search(query, hours == 0 ? "state" : "-ended"));
  BH_TRY(query.refuse_the_rest());
  BH_LET(const JobLists::Shared list, lists.get(session, caller, hours));
  api::Document out(api::Document::Syntax::kJson);
  write_found_jobs(out, *list, search);
  return out.finish();
}

api::Answer<std::string> waste_data(api::Session& session, const CallerView& caller,
                                    JobLists& lists, PageQuery query) {
  BH_LET(const uint32_t hours, query.take_number("hours", 24, 1, kMostListedHours));
  const std::string sort = api::text_or(query.take_text("sort"), kWasteKinds.front());
  BH_TRY(query.refuse_the_rest());
  const auto kind = std::ranges::find(kWasteKinds, sort);
  if (kind == kWasteKinds.end())
    return refuse(format("sort must be memory, cpu, time or gpu, not \"{:.40}\"", sort));
  BH_LET(const JobLists::Shared list, lists.get(session, caller, hours));
  const WasteTable table = tally_waste(list->lines, kind - kWasteKinds.begin());
  api::Document out(api::Document::Syntax::kJson);
  out.flag("is_cut", list->is_cut);
  out.text("sort", sort);
  out.number("user_count", table.users.size());
  out.object("everyone", [&] { write_waste(out, table.everyone); });
  const auto shown = std::span(table.users).first(std::min(table.users.size(), kMostUsersShown));
  out.objects("users", shown, [&](const UserWaste& user) { write_waste(out, user); });
  return out.finish();
}

}  // namespace bulkhead::front::inline page
