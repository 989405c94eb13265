// Whatever is admitted can be stored, loaded, listed and sent to a node.
#include <gtest/gtest.h>

#include <map>
#include <optional>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "control/controller/controller.h"
#include "control/store/history.h"
#include "control/store/store.h"
#include "scratch_directory.h"
#include "wire/channel.h"
#include "wire/client_messages.h"
#include "wire/codec.h"
#include "wire/node_messages.h"

namespace bulkhead::control {
namespace {

constexpr size_t kSmallPage = size_t{4} << 20;

template <class T>
T carried(const T& value) {
  const std::string bytes = encode(value);
  EXPECT_LT(bytes.size(), kLargestFrame / 2);
  return decode<T>(bytes).value();
}

// The real controller and store, with the real codec between all parties.
class RoundTrip : public testing::Test {
 protected:
  RoundTrip() {
    config_.nodes = {{.name = "a", .cpus = 64, .memory_mb = 1000}};
    config_.partitions = {{.name = "main", .nodes = {"a"}, .is_default = true}};
    config_.gres_types = {"widget"};
    config_.max_array_size = 100'000;
    restart();
  }

  void restart() {
    ASSERT_TRUE(store.load(
        [&](Snapshot snapshot) { controller_.emplace(config_, 0, std::move(snapshot), 1000); }));
    apply(Reported{"a", ++connection_, Register{"boot", launched}});
  }

  Reply ask(const Request& request) {
    Facts facts{.user_name = "root", .blobs = {make_blob("#!/bin/sh"), make_blob("")}};
    apply(Asked{{}, carried(request), std::move(facts)});
    return std::move(reply_);
  }

  template <class Report>
  void report(const Report& body) {
    apply(Reported{"a", connection_, carried(body)});
  }

  // By job, with the steps of all of its pages.
  template <class Listing>
  std::map<JobId, JobView> list(Listing listing) {
    std::map<JobId, JobView> views;
    do {
      JobPage page = std::get<JobPage>(ask(listing));
      largest_page = std::max(largest_page, encode(page).size());
      for (JobView& view : page.jobs) {
        std::vector<Step>& steps =
            views.try_emplace(view.job.id, JobView{view.job}).first->second.steps;
        for (Step& step : view.steps) steps.push_back(std::move(step));
      }
      listing.cursor = page.next;
    } while (listing.cursor);
    return views;
  }

  ScratchDirectory directory;
  Store store = Store::open(directory.path("store.db")).value();
  std::vector<AttemptId> launched;
  size_t largest_page = 0;

 private:
  void apply(Event event) {
    controller_->apply(std::move(event), 1000);
    Batch batch = controller_->close_batch(1000, true);
    if (!batch.changes.empty()) {
      ASSERT_TRUE(store.commit(batch.changes));
    }
    for (Effect& effect : batch.effects) {
      if (const auto* sent = std::get_if<SendReply>(&effect)) reply_ = carried(sent->reply);
      if (const auto* order = std::get_if<SendOrder>(&effect)) carried(ToAgent{1, order->order});
      if (const auto* launch = std::get_if<SendLaunch>(&effect)) {
        carried(ToAgent{1, Launch{*launch->job}});
        launched.push_back(attempt_of(*launch->job));
      }
      if (auto* question = std::get_if<AskStore>(&effect)) {
        ASSERT_TRUE(history_.list(std::get<ListHistory>(question->request), question->live_part));
        reply_ = carried(Reply(std::move(question->live_part)));
      }
    }
  }

  ClusterConfig config_;
  History history_ = History::open(directory.path("store.db")).value();
  std::optional<Controller> controller_;
  ConnectionId connection_ = 0;
  Reply reply_;
};

// Each request has a few fields at, beside or far beyond a limit.
class Extremes {
 public:
  explicit Extremes(uint32_t seed) : random_(seed) {}

  bool one_in(uint32_t cases) { return random_() % cases == 0; }
  std::string text() {
    if (!one_in(12)) return "";
    return std::string(pick({1, 1024, 1024, 1025, 4096, 4097, 16'385, 2'000'000}), 'x');
  }
  size_t count() { return one_in(6) ? pick({1, 256, 256, 257, 20'000, 100'000, 100'001}) : 0; }

  Resources resources() {
    return {.gres = std::vector<Counted>(count() % 1000, {"widget", text(), 0})};
  }

  Submit submission(int number) {
    JobSpec spec{.name = text(),
                 .wckey = text(),
                 .comment = text(),
                 .resources = resources(),
                 .work_dir = "/" + text(),
                 .submit_dir = text(),
                 .submit_line = text(),
                 .command = text(),
                 .arguments = std::vector<std::string>(count()),
                 .streams = {text(), text(), text()},
                 .process = {.limits = std::vector<SoftLimit>(count())},
                 .notes = one_in(2) ? std::vector<std::string>(count()) : std::vector{text()},
                 .mail = {.user = text()},
                 .launch = {text()},
                 .quoted_submit_line = text()};
    Submit request{std::to_string(number), std::move(spec)};
    request.hold = one_in(2);
    if (request.hold) {
      for (size_t task = count() % 30'000; task > 0; --task)
        request.array += std::to_string(task * 3 + task % 2) + (task > 1 ? "," : "");
    }
    return request;
  }

  JobEdits edits() {
    JobEdits edits{.name = text(), .comment = text(), .wckey = text(), .admin_comment = text()};
    if (one_in(2)) edits.resources = resources();
    if (one_in(2)) edits.streams = {text(), text(), text()};
    return edits;
  }

  CreateStep step(JobId job) {
    return {.key = text(), .job = job, .name = text(), .submit_line = text(), .overlap = true};
  }

  AttemptEnded exit_record(AttemptId attempt) {
    return {.attempt = attempt,
            .end_time = 1000,
            .outcome = {.explanation = text()},
            .leftovers = std::vector<Leftover>(count() % 30'000),
            .warnings = std::vector<std::string>(count())};
  }

 private:
  size_t pick(const std::vector<size_t>& sizes) { return sizes[random_() % sizes.size()]; }

  std::mt19937 random_;
};

TEST_F(RoundTrip, WhateverIsAdmittedIsStoredLoadedAndListed) {
  Extremes extremes(1);
  std::vector<JobId> admitted;
  for (int number = 0; number < 80; ++number) {
    const Reply reply = ask(extremes.submission(number));
    const auto* submitted = std::get_if<Submitted>(&reply);
    if (submitted == nullptr) continue;
    admitted.push_back(submitted->job);
    if (extremes.one_in(2))
      ask(ChangeJobs{{{submitted->job}}, JobAction::kUpdate, extremes.edits()});
    ask(extremes.step(submitted->job));
  }
  ASSERT_GT(admitted.size(), 20U);
  ASSERT_LT(admitted.size(), 80U);
  ASSERT_GT(launched.size(), 5U);
  const std::map<JobId, JobView> before = list(ListJobs{.with_steps = true});
  restart();
  const std::map<JobId, JobView> after = list(ListJobs{.with_steps = true});
  for (const AttemptId attempt : std::exchange(launched, {})) report(extremes.exit_record(attempt));
  const std::map<JobId, JobView> recorded = list(ListHistory{.with_steps = true});
  for (const auto* views : {&before, &after, &recorded}) {
    ASSERT_EQ(views->size(), admitted.size());
    for (const auto& [id, view] : *views) {
      EXPECT_TRUE(*view.job.spec == *before.at(id).job.spec) << id;
      EXPECT_EQ(view.steps.size(), before.at(id).steps.size()) << id;
    }
  }
  EXPECT_LT(largest_page, kSmallPage);
}

TEST_F(RoundTrip, JobsThatAnEarlierReleaseAdmittedAreListed) {
  Changes changes;
  for (JobId id = 1; id <= 4; ++id) {
    JobSpec spec{.partition = "main", .time_limit_minutes = id};
    if (id <= 3) spec.arguments.resize(200'000);
    if (id > 3) spec.command.resize(3'000'000, 'x');
    changes.jobs.push_back(
        {.id = id, .hold = Hold::kByUser, .spec = std::make_shared<JobSpec>(std::move(spec))});
  }
  ASSERT_TRUE(store.commit(changes));
  restart();
  EXPECT_EQ(list(ListJobs{}).at(3).job.spec->arguments.size(), 200'000U);
  EXPECT_EQ(list(ListHistory{}).size(), 4U);
  EXPECT_LT(largest_page, kSmallPage);
}

TEST_F(RoundTrip, AJobsStepsMayTakeSeveralPages) {
  Changes changes;
  for (JobId id = 1; id <= 2; ++id) {
    Job job{.id = id,
            .state = JobState::kRunning,
            .spec = std::make_shared<JobSpec>(JobSpec{.partition = "main"})};
    job.run.emplace() = {.start_time = 1, .allocation = {"main", {{"a", 1, {id}}}}};
    launched.push_back(attempt_of(job));
    changes.jobs.push_back(std::move(job));
    changes.steps.push_back({{id, 0}, kBatchStep});
  }
  for (StepId id = 0; id < 70; ++id)
    changes.steps.push_back({{1, 0}, id, std::string(size_t{1} << 20, 'x')});
  ASSERT_TRUE(store.commit(changes));
  restart();
  for (const auto& views :
       {list(ListJobs{.with_steps = true}), list(ListHistory{.with_steps = true})}) {
    const std::vector<Step>& steps = views.at(1).steps;
    ASSERT_EQ(steps.size(), 71U);
    for (StepId id = 0; id < 70; ++id) EXPECT_EQ(steps[id + 1].id, id);
    EXPECT_EQ(views.at(2).steps.size(), 1U);
  }
}

TEST_F(RoundTrip, AllReservationsFitInOneReply) {
  size_t admitted = 0;
  for (int number = 0; number < 8; ++number) {
    const Reservation reservation{.name = std::to_string(number),
                                  .end_time = 2000,
                                  .nodes = {"a"},
                                  .users = {"root"},
                                  .overlaps = true,
                                  .comment = std::string(size_t{10'000} * 1000, 'x')};
    const Reply reply = ask(ChangeReservation{Edit::kCreate, reservation});
    admitted += std::holds_alternative<ReservationChanged>(reply) ? 1 : 0;
  }
  restart();
  EXPECT_GT(admitted, 0U);
  EXPECT_EQ(std::get<ClusterView>(ask(ShowCluster{})).reservations.size(), admitted);
}

TEST_F(RoundTrip, AccountsWithLongTextsTakeSeveralPages) {
  Changes changes;
  for (int number = 0; number < 70; ++number) {
    const Account account{"lab" + std::to_string(number), std::string(size_t{1} << 20, 'x')};
    changes.accounts.push_back({{account}});
  }
  ASSERT_TRUE(store.commit(changes));
  restart();
  AccountsRequest listing{.commands = {{AccountVerb::kList, AccountSubject::kAccount}}};
  for (bool has_more = true; has_more;) {
    const auto page = std::get<AccountsReply>(ask(listing));
    listing.skip += page.entries.size();
    has_more = page.has_more;
  }
  EXPECT_EQ(listing.skip, 71U);
}

}  // namespace
}  // namespace bulkhead::control
