// Writes and removes the rows of jobs, within the caller's transaction.
#pragma once

#include "control/store/database.h"

#include <span>
#include "model/changes.h"

namespace bulkhead::control::inline store {

Result<> put_job(Database& database, const Job& job);
// No job in the store has a higher id than `highest`.
Result<> put_jobs(Database& database, std::span<const Job> jobs, JobId highest);
Result<> put_step(Database& database, const Step& step);
Result<> put_blob(Database& database, const Blob& blob);
// A name as it stands in an index, where PostgreSQL limits its length.
std::string index_key(std::string name);
// With their steps and timelines, and with the keys and the blobs that nothing else needs.
Result<> drop_jobs(Database& database, std::span<const Job> jobs);
// And all below it, although they have no rows.
Result<> keep_id_taken(Database& database, JobId id);

Result<std::string> get_blob(Database& database, const std::string& digest);
// Of the script and the environment, if the job has them.
std::vector<std::string> digests_of(const Job& job);

}  // namespace bulkhead::control::inline store
