#include "api/session/session.h"

#include <algorithm>
#include <array>
#include <iterator>

#include "api/session/job_watch.h"
#include "base/environment.h"
#include "base/progress.h"
#include "base/text.h"
#include "model/lists.h"
#include "wire/client_messages.h"
#include "wire/codec.h"

namespace bulkhead::api::inline session {
namespace {

constexpr uint32_t kDefaultPatienceSeconds = 30;

std::chrono::seconds patience_from_environment() {
  const std::string text = get_variable("BULKHEAD_RETRY_SECONDS").value_or("");
  return std::chrono::seconds(parse_number<uint32_t>(text).value_or(kDefaultPatienceSeconds));
}

constexpr std::array kRepeatableActions = {JobAction::kUpdate, JobAction::kHold,
                                           JobAction::kUserHold, JobAction::kRelease};

// It takes as long as the history is large.
bool is_backup_or_purge(const Request& request) {
  const auto* upkeep = std::get_if<UpkeepRequest>(&request);
  return upkeep != nullptr && (std::holds_alternative<BackUp>(upkeep->body) ||
                               std::holds_alternative<PurgeJobs>(upkeep->body));
}

bool is_repeatable(const Request& request) {
  if (is_backup_or_purge(request)) return false;
  if (const auto* signal = std::get_if<SignalJobs>(&request)) return !signal->signal;
  const auto* change = std::get_if<ChangeJobs>(&request);
  return change == nullptr ||
         (holds(kRepeatableActions, change->action) && !change->edits.added_minutes);
}

bool is_open_ended(const Request& request) {
  if (is_backup_or_purge(request)) return true;
  const auto* het = std::get_if<CreateHetStep>(&request);
  const auto* step = het != nullptr ? het->parts.data() : std::get_if<CreateStep>(&request);
  return std::holds_alternative<AwaitJob>(request) || (step != nullptr && step->wait);
}

Request with_cursor(Request request, const Cursor& cursor) {
  if (auto* listing = std::get_if<ListJobs>(&request)) listing->cursor = cursor;
  if (auto* listing = std::get_if<ListHistory>(&request)) listing->cursor = cursor;
  return request;
}

}  // namespace

Session::Session() : Session(find_state_directory()) {}

Session::Session(std::string state_directory)
    : state_directory_(std::move(state_directory)), patience_(patience_from_environment()) {}

AgentCall::Terms Session::terms_for(const Request& request) const {
  return {.frame = encode(FromClient{.body = Opaque{encode(request), token_}}),
          .patience = patience_,
          .repeatable = is_repeatable(request),
          .open_ended = is_open_ended(request)};
}

std::unique_ptr<AgentCall> Session::begin(AgentCall::Terms terms) {
  terms.paths = {state_directory_};
  terms.socket = terms.paths.client_socket();
  // An agent that left since the last reply has not heard this request.
  if (agent_ && !agent_->fill()) agent_.reset();
  return std::make_unique<AgentCall>(std::move(terms), std::move(agent_));
}

Reply Session::await(AgentCall& call) {
  for (bool is_interrupted = false; !call.reply();) {
    if (is_interrupted) return Refusal{RefusalKind::kInterrupted, "Interrupted"};
    PollSet set;
    const Instant due = call.watch(set);
    set.add(interrupt_, POLLIN, [&] { is_interrupted = true; });
    set.wait(std::min(due, refresh_progress()));
  }
  agent_ = call.release();
  return std::move(*call.reply());
}

void Session::leave_with_agent(const SallocEnd& salloc_end) {
  await(*begin({.frame = encode(FromClient{.body = salloc_end})}));
}

std::unique_ptr<AgentCall> Session::ask_ahead(const Request& listing) {
  std::unique_ptr<AgentCall> call = begin(terms_for(listing));
  PollSet unused;
  call->watch(unused);
  return call;
}

Answer<JobPage> Session::take_page(const Request& listing, std::unique_ptr<AgentCall> ahead) {
  // A slow reader of the last page must not use up the patience for this one.
  if (ahead) ahead->renew_patience();
  return as_answer<JobPage>(with_all_steps(listing, ahead ? await(*ahead) : exchange(listing)));
}

// A job with more steps than a page takes is made whole here, so that no command has to know.
Reply Session::with_all_steps(const Request& request, Reply reply) {
  auto* page = std::get_if<JobPage>(&reply);
  while (page != nullptr && page->next && page->next->next_step && !page->jobs.empty()) {
    Reply next = exchange(with_cursor(request, *page->next));
    auto* rest = std::get_if<JobPage>(&next);
    if (rest == nullptr) return next;
    page->next = rest->next;
    std::vector<Step>& steps = page->jobs.back().steps;
    for (JobView& view : rest->jobs)
      std::move(view.steps.begin(), view.steps.end(), std::back_inserter(steps));
  }
  return reply;
}

std::optional<Refusal> Session::explain_end(AttemptId attempt) {
  const auto page = ask<JobPage>(news_request(attempt));
  return page ? read_news(*page, attempt).end : std::nullopt;
}

}  // namespace bulkhead::api::inline session
