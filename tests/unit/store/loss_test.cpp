// Stores that are damaged, or that lack what was acknowledged.
#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/fd.h"
#include "base/files.h"
#include "control/store/copy.h"
#include "control/store/records.h"
#include "control/store/witness.h"
#include "store_fixture.h"

namespace bulkhead::control {
namespace {

testing::AssertionResult is_loss(const Error& error, const std::string& words) {
  const auto says = [&](const std::string& part) {
    return error.message.find(part) != std::string::npos;
  };
  return testing::AssertionResult(error.system_code == kStoreLoss && says(words) &&
                                  says("bulkhead restore"))
         << error.message;
}

Result<> load_all(Store& store) {
  return store.load([](const Snapshot& all) { all.for_each_live_job([](const Job&) {}); });
}

TEST_F(StoreTest, NamesEachDamagedRecordAndGoesOnWithoutItWhenTold) {
  ASSERT_TRUE(store.commit({.jobs = {job(7), job(8)},
                            .steps = {{{7, 0}, 0}, {{8, 0}, 3}},
                            .nodes = {{"n1"}},
                            .accounts = {{{Account{"lab"}}}},
                            .reservations = {{{"course"}}}}));
  Database database = Database::open(path, true).value();
  const std::pair<const char*, const char*> damages[] = {
      {"UPDATE jobs SET record = ? WHERE attempt = 7 * 2147483648", "job 7"},
      {"UPDATE reservations SET record = ?", "reservation 'course'"},
      {"UPDATE accounts SET record = ?", "lab"},
      {"UPDATE nodes SET record = ?", "node 'n1'"},
      {"UPDATE steps SET record = ? WHERE step = 3", "step 3 of job 8"}};
  for (const auto& [sql, name] : damages) {
    ASSERT_TRUE(database.run(sql, {"\xff"}));
    EXPECT_TRUE(is_loss(load_all(store).error(), name));
  }
  Witness witness(directory.path(""), path);
  EXPECT_EQ(store.accept_loss(witness).value().damaged.size(), 6U);
  EXPECT_TRUE(load_all(store));
  EXPECT_EQ(history.find_job(7).value()->outcome->cause, Cause::kDamagedRecord);
  EXPECT_EQ(history.find_job(8).value()->state, JobState::kPending);
}

TEST_F(StoreTest, ListsAndPurgesADamagedRowAmongTheOthers) {
  for (const char* garbage : {"\xff", ""}) {
    ASSERT_TRUE(store.commit(
        {.jobs = {job(1, 0, 5), job(2, 0, 5)}, .steps = {{.attempt = {2, 0}, .end_time = 5}}}));
    Database database = Database::open(path, true).value();
    ASSERT_TRUE(database.run("UPDATE jobs SET record = ? WHERE attempt = 2147483648", {garbage}));
    ASSERT_TRUE(database.run("UPDATE steps SET record = ?", {garbage}));
    JobPage page;
    ASSERT_TRUE(history.list({.with_steps = true}, page));
    ASSERT_EQ(page.jobs.size(), 2U);
    EXPECT_EQ(page.jobs[0].job.id, 1U);
    EXPECT_EQ(page.jobs[0].job.outcome->cause, Cause::kDamagedRecord);
    EXPECT_FALSE(page.jobs[1].job.outcome);
    EXPECT_EQ(page.jobs[1].steps.at(0).outcome->cause, Cause::kDamagedRecord);
    EXPECT_EQ(purge(path, 10, directory.path("archive.db")).value(), 2U);
  }
}

TEST_F(StoreTest, ALeaderCommitsNothingToAStoreThatHasGoneBack) {
  store =
      Store::open(path, nullptr, {}, std::make_shared<Witness>(directory.path(""), path)).value();
  ASSERT_TRUE(store.commit({.jobs = {job(1)}}));
  ASSERT_TRUE(Database::open(path, true)->run("UPDATE stamp SET commits = commits - 1"));
  EXPECT_FALSE(store.commit({.jobs = {job(2)}}));
  EXPECT_TRUE(is_loss(load_all(store).error(), "lacks its last 1 commit"));
}

TEST_F(StoreTest, AStandbyLearnsHowFarTheLeaderHasGot) {
  if (path.is_file()) path = {directory.path("shared/store.db"), StoreKind::kSharedFile};
  store = Store::open(new_store(directory.path("other.db"))).value();
  store =
      Store::open(path, nullptr, {}, std::make_shared<Witness>(directory.path(""), path)).value();
  ASSERT_TRUE(store.commit({.jobs = {job(9)}}));
  const ScratchDirectory elsewhere;
  Witness standby(elsewhere.path(""), path);
  standby.follow_leader();
  unlink(directory.path("shared/witness").c_str());
  EXPECT_TRUE(is_loss(standby.check({}).error(), "got to job 9"));
}

class WitnessedFile : public testing::Test {
 protected:
  Result<Store> open() { return Store::open(file, nullptr, {}, witness); }

  // The files as a killed controller leaves them, with jobs in the file and one in the log.
  void crash() {
    ASSERT_TRUE(open()->commit({.jobs = {job(1)}}));
    older = read_file(file).value();
    const Blob large = make_blob(std::string(100'000, 'x'));
    ASSERT_TRUE(open()->commit({.jobs = {job(2)}, .blobs = {large}}));
    std::optional<Store> store = open().value();
    ASSERT_TRUE(store->commit({.jobs = {job(3)}}));
    bytes = read_file(file).value();
    log = read_file(file + "-wal").value();
  }

  // A refusal changes nothing, so that the right files can be brought back.
  void expect_refusal(const std::optional<std::string>& in_file, const std::string& in_log,
                      const std::string& words) {
    unlink(file.c_str());
    if (in_file) directory.write("store.db", *in_file);
    directory.write("store.db-wal", in_log);
    for (int tries = 0; tries < 2; ++tries) EXPECT_TRUE(is_loss(open().error(), words));
    EXPECT_TRUE(read_file(file).value_or("") == in_file.value_or(""));
    EXPECT_TRUE(read_file(file + "-wal").value() == in_log);
  }

  ScratchDirectory directory;
  std::string file = directory.path("store.db");
  std::shared_ptr<Witness> witness = std::make_shared<Witness>(directory.path(""), file);
  std::string older, bytes, log;
};

TEST_F(WitnessedFile, IsRefusedUntilItIsBackWhole) {
  crash();
  ASSERT_TRUE(Store::open(directory.path("other.db"))->commit({.jobs = {job(5)}}));
  expect_refusal(std::nullopt, log, "is missing or empty");
  expect_refusal("", log, "is missing or empty");
  expect_refusal(bytes, "", "lacks its last 1 commit");
  expect_refusal(bytes, log.substr(0, log.size() - 100), "got to job 3");
  expect_refusal(older, "", "lacks its last 2 commits");
  expect_refusal(older, log, "older than its log");
  expect_refusal(bytes.substr(0, bytes.size() - 20'000), "", file);
  expect_refusal(bytes.substr(0, bytes.size() - 20'000), log, file);
  expect_refusal(read_file(directory.path("other.db")).value(), "", "is not the store");
  directory.write("store.db", bytes);
  directory.write("store.db-wal", log);
  ASSERT_TRUE(open());
  EXPECT_TRUE(History::open(file)->find_job(3).value());
}

TEST_F(WitnessedFile, OnceAcceptedHoldsItsJobsAndGivesNoIdAgainOnAnyHost) {
  crash();
  directory.write("store.db", older);
  const ScratchDirectory elsewhere;
  Witness unaware(elsewhere.path(""), file);
  unaware.note({.origin = 1});
  EXPECT_EQ(Store::open(file)->accept_loss(unaware).value().held_jobs, 1U);
  EXPECT_TRUE(open()->load([](const Snapshot& snapshot) {
    EXPECT_EQ(snapshot.highest_job_id, 3U);
    snapshot.for_each_live_job([](const Job& live) { EXPECT_EQ(live.hold, Hold::kByUser); });
  }));
}

TEST_F(WitnessedFile, AWitnessThatIsBehindOrTornRefusesNothing) {
  ASSERT_TRUE(open());
  const std::string first = read_file(directory.path("witness")).value();
  ASSERT_TRUE(open()->commit({.jobs = {job(1)}}));
  std::string torn = first;
  torn[60] = '9';
  for (const std::string& note : {first, torn, std::string()}) {
    directory.write("witness", note);
    EXPECT_TRUE(open());
  }
}

TEST(SharedFile, ALateWriteOfTheLastLeaderMissesTheNewLog) {
  const ScratchDirectory directory;
  const StoreAddress address(directory.path("bulkhead/store.db"), StoreKind::kSharedFile);
  const std::string log = address.text() + "-wal";
  std::optional<Store> store = Store::open(address).value();
  ASSERT_TRUE(store->commit({.jobs = {job(1)}}));
  std::filesystem::copy_file(log, directory.path("left"));
  store.reset();
  std::filesystem::rename(directory.path("left"), log);
  const Fd cut_off = open_file(log, O_WRONLY).value();

  store = Store::open(address).value();
  ASSERT_TRUE(store->commit({.jobs = {job(2)}}));
  ASSERT_TRUE(write_all(cut_off.get(), std::string(1'000'000, 'x')));
  EXPECT_TRUE(History::open(address)->find_job(2).value());
  // By this lock, NFS fails the writes of a leader that has lost it. A reader has just closed.
  flock probe{.l_type = F_WRLCK};
  ASSERT_EQ(fcntl(open_file(log, O_RDWR)->get(), F_OFD_GETLK, &probe), 0);
  EXPECT_NE(probe.l_type, F_UNLCK);
}

TEST_F(WitnessedFile, KeepsItsRoomThroughCheckpointsAndRestarts) {
  const auto blocks = [&] {
    struct stat of_file {
    }, of_log{};
    stat(file.c_str(), &of_file);
    stat(directory.path("ballast").c_str(), &of_log);
    return of_file.st_blocks + of_log.st_blocks;
  };
  std::optional<Store> store = open().value();
  ASSERT_TRUE(store->fill_reserve());
  const auto reserved = blocks();
  ASSERT_TRUE(store->commit({.jobs = {job(1, 0, 5)}}));
  store.reset();
  ASSERT_EQ(purge(file, 10).value(), 1U);
  store = open().value();
  EXPECT_GE(blocks(), reserved);
  EXPECT_TRUE(is_same_file(directory.path("ballast"), file + "-wal"));
  EXPECT_FALSE(History::open(file)->find_job(1).value());
}

}  // namespace
}  // namespace bulkhead::control
