// The lease in PostgreSQL is a row whose holder counts beats. Each change is one statement, so that
// a controller that freezes is hardly ever inside a transaction on it.
#include <optional>

#include "base/text.h"
#include "base/users.h"
#include "control/store/lease_driver.h"
#include "control/store/schema.h"

namespace bulkhead::control::inline store {
namespace {

constexpr std::chrono::seconds kRenewalPatience(2);
// Whoever is no backup controller may have been pointed at a working cluster's store by mistake.
constexpr std::chrono::seconds kStrangersWait(30);

class PostgresLease final : public LeaseDriver {
 public:
  PostgresLease(Database database, Candidate candidate)
      : database_(std::move(database)),
        candidate_(std::move(candidate)),
        signature_(format("{}:{}", short_host_name(), candidate_.place)) {}

  Result<LeaseHolder> try_to_take() override;
  Result<std::vector<std::string>> renew() override;
  void release() override {
    (void)database_.run("UPDATE lease SET holder = '', beat = beat + 1 WHERE epoch = ?", {epoch_});
  }

 private:
  // A lost beat does no harm, and a busy disk must not cost the lease.
  Result<> spare_the_disk() {
    return database_.queue("SELECT set_config('synchronous_commit', 'off', true)");
  }

  Database database_;
  Candidate candidate_;
  std::string signature_;
  int64_t epoch_ = 0;
  std::optional<int64_t> last_beat_;
  Instant quiet_since_;
  Instant last_look_;
};

Result<LeaseHolder> PostgresLease::try_to_take() {
  LeaseHolder found;
  int64_t beat = 0;
  if (candidate_.has_rivals) {
    BH_TRY(spare_the_disk());
    BH_TRY(database_.queue(
        "INSERT INTO standbys VALUES (?, now()) ON CONFLICT (name) DO UPDATE SET seen = now()",
        {candidate_.name}));
  }
  BH_TRY(database_.run("SELECT holder, beat FROM lease", {}, [&](const Row& row) {
    found.holder = row.bytes(0);
    beat = row.number(1);
    return false;
  }));
  const Instant now = SteadyClock::now();
  found.holder_is_alive = last_beat_ && beat != *last_beat_;
  // If the server has stalled, the leader could not renew either.
  if (beat != last_beat_ || now - last_look_ > kLeaseTerm) quiet_since_ = now;
  last_beat_ = beat;
  last_look_ = now;
  const bool has_lapsed =
      now - quiet_since_ >= (candidate_.has_rivals ? kTakeoverAfter : kStrangersWait);
  if (found.holder.empty() || found.holder == signature_ || has_lapsed) {
    BH_TRY(database_.queue("DELETE FROM standbys WHERE name = ?", {candidate_.name}));
    // Never below the time, so that a new store outranks one that it replaces.
    BH_LET(epoch_, database_.number("SELECT take_lease(?, ?, ?)", {beat, signature_, unix_now()}));
  }
  return LeaseHolder{epoch_ != 0, epoch_, printable(found.holder), found.holder_is_alive};
}

Result<std::vector<std::string>> PostgresLease::renew() {
  std::vector<std::string> standbys;
  BH_TRY(spare_the_disk());
  BH_TRY(database_.queue("SELECT name FROM standbys WHERE seen > now() - interval '3 s'", {},
                         collect(standbys, [](const Row& row) { return row.bytes(0); })));
  BH_TRY(database_.run("UPDATE lease SET beat = beat + 1 WHERE epoch = ?", {epoch_}));
  if (database_.changed_rows() == 0) return deposed();
  return standbys;
}

}  // namespace

Result<std::unique_ptr<LeaseDriver>> open_postgres_lease(const StoreAddress& address,
                                                         const Candidate& candidate) {
  const Patience patience{candidate.has_rivals ? kRenewalPatience : kLoneTerm};
  BH_LET(Database database, Database::open(address, true, patience));
  BH_TRY(ensure_tables(database));
  return std::make_unique<PostgresLease>(std::move(database), candidate);
}

}  // namespace bulkhead::control::inline store
