#include "front/page/job_lists.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "api/session/job_stream.h"
#include "base/result.h"

namespace bulkhead::front::inline page {
namespace {

constexpr size_t kMostKeptBytes = size_t{256} << 20;
constexpr size_t kMostKeptLists = 64;
// A list serves for this many times as long as it took to make. So a short one is always new, and
// a long one takes a bounded share of the controller's time.
constexpr int kUsePerCost = 5;
constexpr std::chrono::seconds kLongestUse(30);
// For this many times as long, ended jobs are only added. A purge, a change of rights, or a record
// that a returning node has corrected shows afterwards, and at the latest when the slot goes.
constexpr int kGrowthPerCost = 40;
constexpr std::chrono::minutes kSlotLife(5);
// A job is recorded a little after the time at which it is said to have ended.
constexpr int64_t kOverlapSeconds = 60;

api::Answer<JobList> add_pages(api::Session& session, ListHistory listing, JobList list) {
  do {
    BH_LET(const JobPage page, session.ask<JobPage>(listing));
    list.now = page.now;
    for (const JobView& view : page.jobs) list.add(view);
    listing.cursor = page.next;
    list.is_cut = page.next && list.bytes() > kLargestList;
  } while (listing.cursor && !list.is_cut);
  return list;
}

api::Answer<JobList> list_ended(api::Session& session, uint32_t hours, const JobList* earlier) {
  ListHistory listing{.with_steps = true, .with_earlier_attempts = true};
  for (const JobState state : all_job_states()) {
    if (is_final(state)) listing.filter.states.push_back(state);
  }
  const UnixTime start = unix_now() - int64_t{hours} * 3600;
  const bool goes_on = earlier != nullptr && !earlier->is_cut;
  const UnixTime since = goes_on ? std::max(start, earlier->now - kOverlapSeconds) : start;
  listing.since = since;
  return add_pages(session, listing, goes_on ? earlier->ended_between(start, since) : JobList());
}

}  // namespace

api::Answer<JobList> list_queue(api::Session& session, ListJobs listing) {
  listing.with_samples = true;
  JobList list;
  const auto add = [&](const JobPage& page, const JobView& view) {
    list.now = page.now;
    list.add(view);
    list.is_cut = list.bytes() > kLargestList;
    return !list.is_cut;
  };
  BH_LET(const JobPage last, api::for_each_job(session, std::move(listing), add));
  list.now = last.now;
  return list;
}

std::shared_ptr<JobLists::Slot> JobLists::find_slot(const Key& key) {
  const std::lock_guard lock(mutex_);
  const Instant now = SteadyClock::now();
  std::erase_if(slots_, [&](const auto& entry) { return entry.second->made + kSlotLife < now; });
  std::shared_ptr<Slot>& slot = slots_[key];
  if (!slot) slot = std::make_shared<Slot>();
  return slot;
}

void JobLists::make_room(Slot& filled, size_t bytes) {
  const std::lock_guard lock(mutex_);
  filled.bytes = bytes;
  size_t total = 0;
  for (const auto& [key, slot] : slots_) total += slot->bytes;
  while (total > kMostKeptBytes || slots_.size() > kMostKeptLists) {
    const auto oldest =
        std::ranges::min_element(slots_, {}, [](const auto& entry) { return entry.second->made; });
    total -= oldest->second->bytes;
    slots_.erase(oldest);
  }
}

api::Answer<JobLists::Shared> JobLists::get(api::Session& session, const CallerView& caller,
                                            uint32_t hours) {
  const std::shared_ptr<Slot> slot = find_slot({caller.uid, caller.is_operator, hours});
  const std::lock_guard lock(slot->filling);
  const Instant began = SteadyClock::now();
  if (slot->list && began < slot->fresh_until) return slot->list;
  // Lists that are being made count towards no limit, so only a few are made at once.
  const std::lock_guard turn(making_[hours == 0 ? 0 : 1][caller.uid % 2]);
  const bool grows = slot->list && began < slot->grows_until;
  api::Answer<JobList> list = hours == 0
                                  ? list_queue(session, {})
                                  : list_ended(session, hours, grows ? slot->list.get() : nullptr);
  make_room(*slot, list ? list->bytes() : 0);
  slot->list.reset();
  if (!list) return tl::unexpected(std::move(list.error()));
  slot->list = std::make_shared<const JobList>(std::move(*list));
  const Instant now = SteadyClock::now();
  slot->fresh_until =
      now + std::min<SteadyClock::duration>(kUsePerCost * (now - began), kLongestUse);
  if (!grows) slot->grows_until = now + kGrowthPerCost * (now - began);
  return slot->list;
}

}  // namespace bulkhead::front::inline page
