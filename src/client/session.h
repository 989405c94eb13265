#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <tl/expected.hpp>
#include <vector>

#include "model/replies.h"
#include "model/requests.h"

namespace bulkhead {

class Channel;
struct AttachStep;
struct FromClient;
struct Visit;

template <class T>
using Answer = tl::expected<T, Refusal>;

// A command's way to the controller, through the agent on this host. It connects at the first
// request, and asks again through an outage of up to $BULKHEAD_RETRY_SECONDS.
class Session {
 public:
  Session();
  explicit Session(std::string state_directory);
  ~Session();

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

  // What a running step has used so far, from the keepers on its nodes.
  Answer<Usage> read_meters(const Step& step);
  // Starts a granted step on one of its nodes.
  Answer<void> attach(const std::string& node, const AttachStep& request,
                      const std::vector<int>& descriptors);

  // For sattach and sbcast: asks the job's keeper on a node.
  Answer<void> visit(const std::string& node, const Visit& request,
                     const std::vector<int>& descriptors);

  // A refusal that gives the cause, if the controller knows the attempt to be over.
  std::optional<Refusal> explain_end(AttemptId attempt);

  void set_patience(std::chrono::seconds patience) { patience_ = patience; }
  // A request gives up with kInterrupted as soon as this descriptor is readable.
  void interrupt_on(int fd) { interrupt_ = fd; }
  const std::string& state_directory() const { return state_directory_; }

 private:
  struct Call;

  Reply exchange(const Request& request);
  Answer<Reply> ask_node(const std::string& node, AttemptId attempt, const FromClient& message,
                         const std::vector<int>& descriptors);
  Reply exchange(const Call& call, std::unique_ptr<Channel>& agent) const;
  Answer<std::string> exchange_once(const Call& call, std::unique_ptr<Channel>& agent) const;

  std::string state_directory_;
  std::chrono::seconds patience_;
  int interrupt_ = -1;
  std::unique_ptr<Channel> agent_;
};

}  // namespace bulkhead
