#include "control/store/store.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>

#include "base/text.h"
#include "control/store/copy.h"
#include "control/store/history.h"
#include "control/store/lease.h"
#include "control/store/lease_driver.h"
#include "control/store/purge.h"
#include "store_fixture.h"

namespace bulkhead::control {
namespace {

Job job_of(JobId id, JobSpec spec, UnixTime submit_time, UnixTime end_time) {
  Job made = job(id, 0, end_time);
  made.submit_time = submit_time;
  made.spec = std::make_shared<JobSpec>(std::move(spec));
  return made;
}

std::vector<AttemptId> list(History& history, ListHistory request) {
  std::vector<AttemptId> attempts;
  do {
    JobPage page;
    EXPECT_TRUE(history.list(request, page));
    for (const JobView& view : page.jobs) attempts.push_back(attempt_of(view.job));
    request.cursor = page.next;
  } while (request.cursor);
  return attempts;
}

TEST_F(StoreTest, LoadsTheLiveJobsAndNeverReusesAnId) {
  ASSERT_TRUE(
      store.commit({.jobs = {job(1, 0, 50), job(1, 1), job(9, 0, 60)}, .keys = {{7, "k", 9}}}));
  std::vector<uint32_t> live_attempts;
  ASSERT_TRUE(Store::open(path)->load([&](const Snapshot& snapshot) {
    snapshot.for_each_live_job([&](const Job& job) { live_attempts.push_back(job.attempt); });
  }));
  EXPECT_EQ(live_attempts, std::vector<uint32_t>{1});
  EXPECT_EQ(loaded().highest_job_id, 9U);
  EXPECT_EQ(history.find_submission(7, "k").value(), 9U);
  EXPECT_EQ(history.find_submission(8, "k").value(), std::nullopt);
  EXPECT_TRUE(history.find_ended(1)->empty());
}

TEST_F(StoreTest, PassesOverIdsThatItHasNoJobsFor) {
  ASSERT_TRUE(store.pass_over_job_ids(40));
  ASSERT_TRUE(store.pass_over_job_ids(30));
  EXPECT_EQ(loaded().highest_job_id, 40U);
}

TEST_F(StoreTest, ADeposedLeaderCommitsNothing) {
  ASSERT_TRUE(Store::open(path));
  EXPECT_EQ(store.commit({.jobs = {job(1)}}).error().system_code, ESTALE);
  EXPECT_TRUE(list(history, {}).empty());
}

TEST_F(StoreTest, ADeposedLeaderPurgesNothing) {
  ASSERT_TRUE(store.commit({.jobs = {job_of(1, {}, 1, 5)}}));
  Purge purge = Purge::begin(path, 100, "", static_cast<int64_t>(store.epoch())).value();
  ASSERT_TRUE(Store::open(path));
  EXPECT_EQ(purge.advance().error().system_code, ESTALE);
  EXPECT_EQ(list(history, {}).size(), 1U);
}

TEST_F(StoreTest, AFailedCommitLeavesNothingAndTheNextSucceeds) {
  Database database = Database::open(path, true).value();
  ASSERT_TRUE(database.run_script("ALTER TABLE nodes RENAME TO away"));
  Changes changes{.nodes = {{"n1"}}};
  for (JobId id = 1; id <= 5000; ++id) changes.jobs.push_back(job(id));
  EXPECT_FALSE(store.commit(changes));
  EXPECT_EQ(count("SELECT count(*) FROM jobs"), 0);
  ASSERT_TRUE(database.run_script("ALTER TABLE away RENAME TO nodes"));
  EXPECT_TRUE(store.commit({.jobs = {job(1)}, .nodes = {{"n1"}}}));
  EXPECT_EQ(count("SELECT count(*) FROM jobs"), 1);
}

TEST_F(StoreTest, KeepsAnyBytesAtAnyLength) {
  const std::string key = std::string("'; \\ \0 \xff ?1 $1", 14) + random_text(20'000);
  const Blob large = make_blob(key + std::string(6'000'000, '\0'));
  const Blob empty = make_blob("");
  ASSERT_TRUE(store.commit({.jobs = {job(1)},
                            .keys = {{UINT32_MAX - 1, key, 1}},
                            .blobs = {large, empty},
                            .reservations = {{{key}}}}));
  EXPECT_EQ(history.find_submission(UINT32_MAX - 1, key).value(), 1U);
  EXPECT_TRUE(history.read_blob(large.digest).value() == large.bytes);
  EXPECT_EQ(history.read_blob(empty.digest).value(), "");
  EXPECT_EQ(loaded().reservations.at(0).name, key);
}

TEST_F(StoreTest, ComesBackWholeFromABackup) {
  const Blob blob = make_blob("both script and environment");
  const JobSpec spec{.script_digest = blob.digest, .environment_digest = blob.digest};
  ASSERT_TRUE(store.commit({.jobs = {job_of(1, spec, 1, 0), job_of(2, spec, 1, 50), job(9, 0, 5)},
                            .steps = {{{1, 0}, kBatchStep}},
                            .nodes = {{"n1"}},
                            .keys = {{7, "k", 2}},
                            .blobs = {blob},
                            .accounts = {{{Account{"z"}}}, {{Account{"a"}}}},
                            .reservations = {{{"r"}}}}));
  ASSERT_EQ(purge(path, 10).value(), 1U);
  const std::string file = directory.path("backup.db");
  ASSERT_TRUE(back_up(path, file));
  EXPECT_NE(back_up(path, file).error().message.find("exists already"), std::string::npos);
  EXPECT_NE(store.fill_from(file).error().message.find("holds a cluster"), std::string::npos);

  const uint64_t old_epoch = store.epoch();
  path = new_store(directory.path("restored.db"));
  store = Store::open(path).value();
  EXPECT_EQ(store.fill_from(file).value(), 2U);
  EXPECT_GE(store.epoch(), old_epoch);
  const Snapshot snapshot = loaded();
  EXPECT_EQ(snapshot.highest_job_id, 9U);
  EXPECT_EQ(snapshot.running_steps.size(), 1U);
  EXPECT_EQ(snapshot.nodes.size(), 1U);
  EXPECT_EQ(snapshot.reservations.size(), 1U);
  EXPECT_EQ(key_of(snapshot.accounts.at(0)), key_of(AccountEntry{Account{"z"}}));
  EXPECT_EQ(History::open(path)->find_submission(7, "k").value(), 2U);
  EXPECT_EQ(count("SELECT jobs FROM blob_uses"), 4);
  EXPECT_TRUE(store.commit({.jobs = {job(10)}}));
}

TEST_F(StoreTest, IsFilledFromNothingButASoundStore) {
  const std::string foreign = directory.path("foreign.db");
  ASSERT_TRUE(Database::open(foreign, true)->run_script("CREATE TABLE t (x)"));
  const std::string whole = directory.path("whole.db");
  ASSERT_TRUE(back_up(path, whole));
  const std::string cut = directory.write("cut.db", read_file(whole)->substr(0, 10'000));
  for (const std::string& file : {foreign, cut, directory.path("missing"),
                                  directory.write("empty", ""), directory.write("notes", "text")}) {
    EXPECT_FALSE(store.fill_from(file)) << file;
  }
  EXPECT_TRUE(store.fill_from(whole));
}

TEST(SharedFile, HasOneLeaderAtATime) {
  const ScratchDirectory directory;
  const StoreAddress address(directory.path("bulkhead/store.db"), StoreKind::kSharedFile);
  std::unique_ptr<Lease> leader = Lease::take(address, {"first"}).value();
  EXPECT_EQ(Lease::take(address, {"second"}).error().system_code, EBUSY);
  std::string waited_for;
  EXPECT_TRUE(Lease::take(address, {"second"}, [&](const std::string& holder) {
    waited_for = holder;
    leader.reset();
    return true;
  }));
  EXPECT_EQ(waited_for, "first");
}

TEST(SharedFile, KnowsMountsWhoseLocksStayOnTheHost) {
  constexpr std::string_view kMounts =
      "30 1 0:40 / /good rw shared:1 - nfs4 s:/a rw,vers=4.2,local_lock=none\n"
      "31 1 0:41 / /bad rw - nfs s:/b rw,vers=3,nolock,local_lock=all\n"
      "32 1 0:42 / /ssh rw - fuse.sshfs s:/c rw\n"
      "33 1 0:43 / /cut rw - nfs\n";
  EXPECT_EQ(why_locks_are_local(kMounts, "0:40"), "");
  EXPECT_EQ(why_locks_are_local(kMounts, "0:41"), "nolock");
  EXPECT_EQ(why_locks_are_local(kMounts, "0:42"), "fuse.sshfs");
  EXPECT_EQ(why_locks_are_local(kMounts, "0:43"), "");
  EXPECT_TRUE(rc::check([&](const std::string& noise) {
    RC_ASSERT(why_locks_are_local(noise, "no device").empty());
  }));
}

TEST_F(StoreTest, RefusesANewerFormat) {
  ASSERT_TRUE(Database::open(path, true)
                  ->run_script(path.is_file() ? "PRAGMA user_version = 99"
                                              : "UPDATE bulkhead_format SET version = 99"));
  EXPECT_NE(Store::open(path).error().message.find("format 99"), std::string::npos);
}

TEST_F(StoreTest, RefusesAFormatThatWasNeverReleased) {
  ASSERT_TRUE(Database::open(path, true)
                  ->run_script(path.is_file() ? "PRAGMA user_version = 2"
                                              : "UPDATE bulkhead_format SET version = 2"));
  EXPECT_NE(Store::open(path).error().message.find("format 2, which no release"),
            std::string::npos);
}

TEST_F(StoreTest, ACorrectedRecordReplacesAFinalOneInEveryIndex) {
  const JobSpec spec{.uid = 7, .script_digest = "s", .environment_digest = "e"};
  Job lost = job_of(1, spec, 10, 900'000);
  lost.state = JobState::kNodeFail;
  ASSERT_TRUE(store.commit({.jobs = {lost}, .steps = {{.attempt = {1, 0}, .end_time = 900'000}}}));
  ASSERT_TRUE(store.commit(
      {.jobs = {job_of(1, spec, 10, 20)}, .steps = {{.attempt = {1, 0}, .end_time = 20}}}));
  for (const JobFilter& filter : {JobFilter(), JobFilter{.users = {7}}}) {
    EXPECT_EQ(list(history, {filter, 15, 16}).size(), 1U);
    EXPECT_TRUE(list(history, {filter, 100}).empty());
  }
  EXPECT_TRUE(history.find_ended(1)->at(0).succeeded);
  EXPECT_EQ(history.find_attempt({1, 0}).value()->steps.at(0).end_time, 20);
  EXPECT_EQ(purge(path, 21).value(), 1U);
  EXPECT_EQ(count("SELECT count(*) FROM blob_uses"), 0);
}

TEST_F(StoreTest, PagesThroughALargeArrayWithoutLossOrRepeat) {
  Changes changes;
  for (JobId id = 1; id <= 5000; ++id) {
    changes.jobs.push_back(job(id, 0, id));
    changes.jobs.back().array.emplace() = {1, IndexSet::of({id})};
  }
  ASSERT_TRUE(store.commit(changes));
  EXPECT_EQ(list(history, {.filter = {.jobs = {{1}, {4000}}}}).size(), 5000U);
  EXPECT_EQ(list(history, {.since = 1001}).size(), 4000U);
  EXPECT_EQ(list(history, {.filter = {.jobs = {{1, IndexSet::of({4999})}}}}).at(0).job, 4999U);
}

TEST_F(StoreTest, KeepsAccountsAndReservationsInOrder) {
  const auto account = [](const char* name) { return AccountEntry{Account{name}}; };
  ASSERT_TRUE(store.commit({.accounts = {{account("z")},
                                         {account("gone")},
                                         {account("a")},
                                         {account("z")},
                                         {account("gone"), true}},
                            .reservations = {{{"r", 1}}, {{"s"}}, {{"r", 2}}, {{"s"}, true}}}));
  const Snapshot snapshot = loaded();
  ASSERT_EQ(snapshot.accounts.size(), 2U);
  EXPECT_EQ(key_of(snapshot.accounts[0]), key_of(account("z")));
  ASSERT_EQ(snapshot.reservations.size(), 1U);
  EXPECT_EQ(snapshot.reservations[0].start_time, 2);
}

TEST_F(StoreTest, FindsEveryJobThatExistedInASpanOfTime) {
  EXPECT_TRUE(rc::check([&] {
    const auto up_to_power = [](int most) {
      return *rc::gen::resize(
          100, rc::gen::inRange<int64_t>(
                   0, int64_t{1} << *rc::gen::resize(100, rc::gen::inRange(1, most))));
    };
    Changes changes;
    for (JobId id = 1; id <= 30; ++id) {
      const UnixTime submitted = 1 + up_to_power(24);
      changes.jobs.push_back(
          job_of(id, {.uid = id % 3}, submitted, id % 7 == 0 ? 0 : submitted + up_to_power(36)));
    }
    RC_ASSERT(store.commit(changes).has_value());
    const UnixTime since = up_to_power(24);
    const UnixTime until = since + up_to_power(18);
    const auto users = *rc::gen::element<std::vector<UserId>>(
        std::vector<UserId>{}, std::vector<UserId>{1}, std::vector<UserId>{2, 0, 2});
    std::vector<AttemptId> expected;
    for (const Job& each : changes.jobs) {
      if (each.submit_time > until || (each.end_time != 0 && each.end_time < since)) continue;
      if (has_attributes({.users = users}, each)) expected.push_back(attempt_of(each));
    }
    RC_ASSERT(list(history, {{.users = users}, since, until}) == expected);
  }));
}

TEST_F(StoreTest, SearchesOnBeyondTheKeysThatItKeeps) {
  Database database = Database::open(path, true).value();
  ASSERT_TRUE(database.run_script(
      "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 60000)"
      " INSERT INTO jobs SELECT i, 0, 0, 0, 0, 0, 200000 - i, '', 0, 1 + i % 3 FROM n"));
  AttemptSearch search;
  int64_t last = 0;
  for (size_t found = 3000; found == 3000;) {
    const std::vector<int64_t> keys = search.next(database, {}, last, 3000).value();
    for (const int64_t key : keys) ASSERT_EQ(key, ++last);
    found = keys.size();
  }
  EXPECT_EQ(last, 60000);
}

TEST_F(StoreTest, HidesWhatTheCallerMayNotSee) {
  ASSERT_TRUE(store.commit(
      {.jobs = {job_of(1, {.uid = 7}, 1, 5), job_of(2, {.uid = 8, .account = "lab"}, 1, 5),
                job_of(3, {.uid = 8}, 1, 5)}}));
  EXPECT_EQ(list(history, {{.visibility = Visibility{7}}}).size(), 1U);
  EXPECT_EQ(list(history, {{.visibility = Visibility{7, {"lab"}}}}).size(), 2U);
  EXPECT_TRUE(list(history, {{.users = {8}, .visibility = Visibility{7}}}).empty());
  JobPage page{.unknown = {3}};
  ASSERT_TRUE(history.list_recently_ended({{.jobs = {{3}}, .visibility = Visibility{7}}}, 0, page));
  EXPECT_TRUE(page.jobs.empty());
  EXPECT_EQ(page.unknown, std::vector<JobId>{3});
}

TEST_F(StoreTest, FindsJobsByTheirStates) {
  Changes changes{.jobs = {job(1), job(2, 0, 30), job(3, 0, 30)}};
  changes.jobs[0].state = JobState::kSuspended;
  changes.jobs[0].run.emplace() = {.start_time = 10, .suspend_time = 20};
  changes.jobs[1].state = JobState::kPreempted;
  changes.jobs[2].state = JobState::kDeadline;
  ASSERT_TRUE(store.commit(changes));
  for (const Job& each : changes.jobs) {
    EXPECT_EQ(list(history, {{.states = {each.state}}, 25, 35}), std::vector{attempt_of(each)});
    EXPECT_TRUE(list(history, {{.states = {each.state}}, 5, 15}).empty());
  }
}

TEST_F(StoreTest, PurgesOldJobsWithAllThatOnlyTheyNeed) {
  const Blob shared = make_blob("environment");
  Changes changes{.blobs = {shared}};
  for (JobId id = 1; id <= 500; ++id) {
    const Blob& script = changes.blobs.emplace_back(make_blob(std::to_string(id)));
    const JobSpec spec{.script_digest = script.digest, .environment_digest = shared.digest};
    changes.jobs.push_back(job_of(id, spec, 1, 0));
    if (id > 1) changes.jobs.push_back(job_of(id, spec, 1, id == 2 ? 9000 : 10 * (id % 150) + 1));
    changes.steps.push_back({{id, 0}});
    changes.keys.push_back({0, std::to_string(id), id});
  }
  ASSERT_TRUE(store.commit(changes));
  const std::string archive = directory.path("archive.db");
  EXPECT_EQ(purge(path, 9000, archive).value(), 498U);
  EXPECT_EQ(list(history, {}), (std::vector<AttemptId>{{1, 0}, {2, 0}}));
  EXPECT_EQ(count("SELECT count(*) FROM steps"), 2);
  EXPECT_EQ(count("SELECT count(*) FROM submissions"), 2);
  EXPECT_EQ(count("SELECT count(*) FROM blobs"), 3);
  EXPECT_EQ(loaded().highest_job_id, 500U);

  EXPECT_EQ(purge(path, 9001, archive).value(), 1U);
  History archived = History::open(archive).value();
  EXPECT_EQ(list(archived, {}).size(), 499U);
  EXPECT_EQ(archived.read_blob(archived.find_job(77).value()->spec->script_digest).value(), "77");
}

TEST_F(StoreTest, KeepsTheTasksOfALiveArray) {
  Changes changes{.jobs = {job(1), job(2, 0, 5)}};
  for (Job& task : changes.jobs) task.array.emplace() = {1, IndexSet::of({task.id})};
  ASSERT_TRUE(store.commit(changes));
  EXPECT_EQ(purge(path, 100).value(), 0U);
}

TEST_F(StoreTest, PurgesNothingWithoutASoundArchive) {
  ASSERT_TRUE(store.commit({.jobs = {job(1, 0, 5)}}));
  const std::string foreign = directory.path("foreign.db");
  ASSERT_TRUE(Database::open(foreign, true)->run_script("CREATE TABLE t (x)"));
  const std::string other = directory.path("other.db");
  ASSERT_TRUE(Store::open(other)->commit({.jobs = {job(1, 0, 6)}}));
  const std::string itself = path.is_file() ? path.text() : directory.path("");
  for (const std::string& archive : {itself, foreign, other, directory.path("no/folder"),
                                     directory.write("notes", "a text that is no database")}) {
    EXPECT_FALSE(purge(path, 100, archive)) << archive;
  }
  EXPECT_EQ(list(history, {}).size(), 1U);
}

}  // namespace
}  // namespace bulkhead::control
