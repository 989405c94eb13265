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
    Reply reply = exchange(request);
    if (auto* expected = std::get_if<Expected>(&reply)) return std::move(*expected);
    if (auto* refusal = std::get_if<Refusal>(&reply)) return tl::unexpected(std::move(*refusal));
    return tl::unexpected(Refusal{.message = "The controller's reply does not fit the request"});
  }

  // Follows a ListJobs or ListHistory to its last page.
  template <class Listing>
  Answer<void> for_each_page(Listing listing, const std::function<void(JobPage&)>& visit) {
    do {
      Answer<JobPage> page = ask<JobPage>(listing);
      if (!page) return tl::unexpected(std::move(page.error()));
      listing.cursor = page->next;
      visit(*page);
    } while (listing.cursor);
    return {};
  }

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
  Reply exchange(const Request& request);
  Reply await(AgentCall::Terms terms);

  std::string state_directory_;
  std::chrono::seconds patience_;
  int interrupt_ = -1;
  std::string token_;
  std::unique_ptr<Channel> agent_;
};

}  // namespace bulkhead::api::inline session
