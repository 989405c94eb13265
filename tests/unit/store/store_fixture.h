#pragma once

#include <gtest/gtest.h>

#include <optional>
#include <string>

#include "base/environment.h"
#include "base/text.h"
#include "control/store/history.h"
#include "control/store/purge.h"
#include "control/store/store.h"
#include "scratch_directory.h"

namespace bulkhead::control {

inline Job job(JobId id, uint32_t attempt = 0, UnixTime end_time = 0) {
  return {.id = id,
          .attempt = attempt,
          .state = end_time != 0 ? JobState::kCompleted : JobState::kPending,
          .end_time = end_time,
          .spec = std::make_shared<JobSpec>()};
}

inline Result<uint64_t> purge(const StoreAddress& store, UnixTime before,
                              const std::string& archive = "") {
  BH_LET(Purge purge, Purge::begin(store, before, archive));
  for (bool more = true; more;) {
    BH_LET(more, purge.advance());
  }
  return purge.removed();
}

// A file, or a new schema of the server in $BULKHEAD_TEST_POSTGRES.
inline StoreAddress new_store(const std::string& path) {
  const std::optional<std::string> server = get_variable("BULKHEAD_TEST_POSTGRES");
  if (!server) return path;
  const std::string schema = "test_" + random_text(10);
  StoreAddress address(*server + " options=-csearch_path=" + schema, StoreKind::kPostgres);
  EXPECT_TRUE(Database::open(address, true).value().run_script("CREATE SCHEMA " + schema));
  return address;
}

class StoreTest : public testing::Test {
 protected:
  Snapshot loaded() {
    Snapshot kept;
    EXPECT_TRUE(store.load([&](Snapshot snapshot) { kept = std::move(snapshot); }));
    return kept;
  }

  int64_t count(const char* sql) { return Database::open(path, false)->number(sql).value(); }

  ScratchDirectory directory;
  StoreAddress path = new_store(directory.path("store.db"));
  Store store = Store::open(path).value();
  History history = History::open(path).value();
};

}  // namespace bulkhead::control
