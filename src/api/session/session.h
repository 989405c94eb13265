#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <tl/expected.hpp>

#include "api/session/agent_call.h"
#include "model/node_protocol.h"
#include "model/replies.h"
#include "model/requests.h"

namespace bulkhead::api::inline session {

template <class T>
using Answer = tl::expected<T, Refusal>;

// A command's way to the controller, through the agent on this host. It connects at the first
// request, and asks again through an outage of up to $BULKHEAD_RETRY_SECONDS.
class Session {
 public:
  Session();
  explicit Session(std::string state_directory);

  // ask<JobPage>(ListJobs{...}); requests.h names the reply to each request.
  template <class Expected>
  Answer<Expected> ask(const Request& request) {
    return as_answer<Expected>(with_all_steps(request, exchange(request)));
  }

  // Follows a ListJobs or ListHistory to its last page. Each is visited while the next is made.
  template <class Listing>
  Answer<void> for_each_page(Listing listing, const std::function<void(JobPage&)>& visit) {
    std::unique_ptr<AgentCall> ahead;
    do {
      Answer<JobPage> page = take_page(listing, std::move(ahead));
      if (!page) return tl::unexpected(std::move(page.error()));
      listing.cursor = page->next;
      ahead = page->next ? ask_ahead(listing) : nullptr;
      visit(*page);
    } while (listing.cursor);
    return {};
  }
  // Sends a listing's request. The session is free for others meanwhile.
  std::unique_ptr<AgentCall> ask_ahead(const Request& listing);
  // `ahead` is null, or is for this very request.
  Answer<JobPage> take_page(const Request& listing, std::unique_ptr<AgentCall> ahead);

  // A refusal that gives the cause, if the controller knows the attempt to be over.
  std::optional<Refusal> explain_end(AttemptId attempt);

  // One try, since it only matters if the controller is away.
  void leave_with_agent(const SallocEnd& salloc_end);

  std::chrono::seconds patience() const { return patience_; }
  void set_patience(std::chrono::seconds patience) { patience_ = patience; }
  // A request gives up with kInterrupted as soon as this descriptor is readable.
  void interrupt_on(int fd) { interrupt_ = fd; }
  // Later requests are made for the token's user. The controller judges it each time. An empty one
  // is refused like any other bad one: it does not stand for this process's user.
  void use_token(std::string token) { token_ = token.empty() ? "none" : std::move(token); }
  const std::string& state_directory() const { return state_directory_; }

 private:
  template <class Expected>
  static Answer<Expected> as_answer(Reply reply) {
    if (auto* expected = std::get_if<Expected>(&reply)) return std::move(*expected);
    if (auto* refusal = std::get_if<Refusal>(&reply)) return tl::unexpected(std::move(*refusal));
    return tl::unexpected(Refusal{.message = "The controller's reply does not fit the request"});
  }

  AgentCall::Terms terms_for(const Request& request) const;
  std::unique_ptr<AgentCall> begin(AgentCall::Terms terms);
  Reply await(AgentCall& call);
  Reply exchange(const Request& request) { return await(*begin(terms_for(request))); }
  Reply with_all_steps(const Request& request, Reply reply);

  std::string state_directory_;
  std::chrono::seconds patience_;
  int interrupt_ = -1;
  std::string token_;
  std::unique_ptr<Channel> agent_;
};

}  // namespace bulkhead::api::inline session
