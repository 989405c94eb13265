#include "control/store/trail_rows.h"

#include <utility>

#include "base/overloaded.h"
#include "wire/codec.h"

namespace bulkhead::control::inline store {
namespace {

constexpr int64_t kTrailRowsPerPage = 2000;
constexpr size_t kTrailBytesPerPage = size_t{1} << 20;
constexpr const char* kAppendToTrail =
    "INSERT INTO trail VALUES ((SELECT coalesce(max(id), 0) + 1 FROM trail), ?1, ?2, ?3)";

// Its start and its end.
std::pair<UnixTime, UnixTime> times_of(const TrailEntry& entry) {
  return std::visit(Overloaded{[](const Transaction& it) { return std::pair(it.time, it.time); },
                               [](const auto& it) { return std::pair(it.start, it.end); }},
                    entry.body);
}

TrailEntry damaged_entry(TrailKind kind, UnixTime time) {
  constexpr const char* kDamaged = "(damaged record)";
  if (kind == TrailKind::kTransactions)
    return {.body = Transaction{.time = time, .action = kDamaged}};
  if (kind == TrailKind::kReservations) return {.body = ReservedPeriod{kDamaged, time, time}};
  return {.body = NodeEpisode{.start = time, .end = time, .reason = kDamaged}};
}

bool is_wanted(const ListTrail& request, const TrailEntry& entry) {
  const auto* transaction = std::get_if<Transaction>(&entry.body);
  if (request.only_uid && transaction != nullptr && transaction->uid != *request.only_uid)
    return false;
  return times_of(entry).first <= request.until.value_or(INT64_MAX);
}

}  // namespace

Result<> add_to_trail(Database& database, const std::vector<TrailEntry>& entries) {
  for (const TrailEntry& entry : entries) {
    BH_TRY(database.queue(kAppendToTrail, {static_cast<int64_t>(entry.body.index()),
                                           times_of(entry).second, encode(entry)}));
  }
  return {};
}

Result<TrailPage> read_trail(Database& database, const ListTrail& request) {
  TrailPage page;
  int64_t rows = 0;
  size_t bytes = 0;
  const auto take = [&](const Row& row) {
    std::optional<TrailEntry> entry = decode<TrailEntry>(row.bytes(2));
    if (!entry || entry->body.index() != static_cast<size_t>(request.kind))
      entry = damaged_entry(request.kind, row.number(1));
    entry->id = row.number(0);
    bytes += row.bytes(2).size();
    if (++rows == kTrailRowsPerPage || bytes > kTrailBytesPerPage)
      page.next = TrailCursor{row.number(1), entry->id};
    if (is_wanted(request, *entry)) page.entries.push_back(std::move(*entry));
    return !page.next;
  };
  // Only a transaction begins when it ends.
  const UnixTime last_end =
      request.kind == TrailKind::kTransactions ? request.until.value_or(INT64_MAX) : INT64_MAX;
  BH_TRY(database.run(
      "SELECT id, end_time, record FROM trail WHERE kind = ?1 AND (end_time, id) > (?2, ?3)"
      " AND end_time <= ?4 ORDER BY end_time, id LIMIT ?5",
      {static_cast<int64_t>(request.kind), request.after.time,
       static_cast<int64_t>(request.after.id), last_end, kTrailRowsPerPage},
      take));
  return page;
}

Result<std::vector<TrailRow>> find_old_trail(Database& database, UnixTime before, int64_t most) {
  constexpr int64_t kKinds = std::variant_size_v<decltype(TrailEntry::body)>;
  const auto row_of = [](const Row& row) {
    return TrailRow{row.number(0), row.number(1), row.number(2), std::string(row.bytes(3))};
  };
  std::vector<TrailRow> rows;
  for (int64_t kind = 0; kind < kKinds && rows.empty(); ++kind) {
    BH_TRY(database.run(
        "SELECT * FROM trail WHERE kind = ? AND end_time < ? ORDER BY end_time, id LIMIT ?",
        {kind, before, most}, collect(rows, row_of)));
  }
  return rows;
}

// A store whose trail was purged whole gives its ids out again, so they may be taken here.
Result<> archive_trail_row(Database& archive, const TrailRow& row) {
  BH_TRY(archive.run("INSERT INTO trail VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
                     {row.id, row.kind, row.end_time, row.record}));
  BH_LET(const int64_t is_there,
         archive.number("SELECT 1 FROM trail WHERE kind = ? AND end_time = ? AND record = ?",
                        {row.kind, row.end_time, row.record}));
  if (is_there != 0) return {};
  return archive.run(kAppendToTrail, {row.kind, row.end_time, row.record});
}

Result<> drop_trail_row(Database& database, const TrailRow& row) {
  return database.queue("DELETE FROM trail WHERE id = ? AND end_time = ?", {row.id, row.end_time});
}

}  // namespace bulkhead::control::inline store
