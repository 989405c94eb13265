// Statements go out in a pipeline, with numbers and bytes in binary. After any failure the session
// is dropped, which rolls back, and the next call outside a transaction makes a new one.
#include <endian.h>
#include <poll.h>

#include <deque>
#include <map>
#include <vector>

#include "base/text.h"
#include "control/store/libpq.h"
#include "control/store/sql_driver.h"

namespace bulkhead::control::inline store {
namespace {

constexpr Oid kBytea = 17;
constexpr Oid kBigint = 20;
constexpr int kBinary = 1;
// A commit within both takes one round trip. A larger one is flushed in parts, to bound the queue.
constexpr size_t kMostQueued = 4096;
constexpr size_t kMostQueuedBytes = size_t{4} << 20;
constexpr int kLookEveryMs = 100;  // at Patience::is_over

// A plan outlives the moment at which a table was small enough to scan. And what has been
// acknowledged must be on a disk, whatever the server's default is.
constexpr const char* kSessionSettings =
    "SELECT set_config('enable_seqscan', 'off', false), set_config('jit', 'off', false),"
    " set_config('statement_timeout', '0', false), set_config('lock_timeout', '0', false),"
    " set_config('default_transaction_isolation', 'read committed', false),"
    " (SELECT set_config(name, '0', false) FROM pg_settings WHERE name = 'idle_session_timeout'),"
    " CASE current_setting('synchronous_commit')"
    " WHEN 'off' THEN set_config('synchronous_commit', 'on', false) END";

// Numbers the placeholders, and drops SQLite's hints.
std::string translate_sql(std::string_view sql) {
  constexpr std::string_view kHint = " INDEXED BY ";
  std::string text;
  int placeholders = 0;
  for (size_t at = 0; at < sql.size();) {
    if (sql.substr(at).starts_with(kHint)) {
      at = sql.find(' ', at + kHint.size());
    } else if (const char next = sql[at++]; next != '?') {
      text += next;
    } else {
      const bool has_number = at < sql.size() && sql[at] >= '1' && sql[at] <= '9';
      text += has_number ? "$" : format("${}", ++placeholders);
    }
  }
  return text;
}

int code_of_state(std::string_view state) {
  if (state == "BH001") return ESTALE;  // raised by hold_epoch()
  if (state == "53100") return ENOSPC;
  // Lost connections, conflicts, shutdowns, a lock that took too long, a server that is a replica.
  const bool passes = state.empty() || state.starts_with("08") || state.starts_with("40") ||
                      state.starts_with("57") || state == "55P03" || state == "25006";
  return passes ? kOutage : 0;
}

class PostgresRow final : public Row {
 public:
  PostgresRow(const Libpq& pq, const PGresult* result, int row)
      : pq_(pq), result_(result), row_(row) {}

  int64_t number(int column) const override {
    const std::string_view big_endian = bytes(column);
    uint64_t value = !big_endian.empty() && (big_endian[0] & 0x80) != 0 ? UINT64_MAX : 0;
    for (const char byte : big_endian) value = value << 8 | static_cast<unsigned char>(byte);
    return static_cast<int64_t>(value);
  }
  std::string_view bytes(int column) const override {
    return {pq_.PQgetvalue(result_, row_, column),
            static_cast<size_t>(pq_.PQgetlength(result_, row_, column))};
  }

 private:
  const Libpq& pq_;
  const PGresult* result_;
  int row_;
};

class PostgresDriver final : public SqlDriver {
 public:
  PostgresDriver(const Libpq& pq, StoreAddress address, Patience patience)
      : pq_(pq), address_(std::move(address)), patience_(std::move(patience)) {}

  Result<> connect();
  Result<> queue(const char* sql, std::span<const SqlValue> values,
                 Database::RowHandler on_row) override;
  Result<> flush() override;
  Result<> run_script(const std::string& sql) override;
  int64_t changed_rows() const override { return changed_rows_; }
  Result<> begin(const char* sql) override;
  void end() override;

 private:
  using Answer = std::unique_ptr<PGresult, void (*)(PGresult*)>;

  Result<> ensure_session();
  Result<> send_script(const char* sql);
  Result<Answer> next_answer();
  Result<> take_answers(Database::RowHandler& on_row);
  void disconnect();
  Failure give_up(Error error);
  Failure lose(std::string_view why, int code = kOutage) {
    return give_up({format("{}: {}", address_.name(), why), code});
  }
  Failure lose() { return lose(last_complaint(pq_, session_.get())); }

  const Libpq& pq_;
  StoreAddress address_;
  Patience patience_;
  PostgresSession session_{nullptr, nullptr};
  std::map<const char*, std::string> prepared_;  // the statements' names
  std::deque<Database::RowHandler> awaited_;     // one for each answer to come
  size_t queued_bytes_ = 0;
  bool is_in_transaction_ = false;
  int64_t changed_rows_ = 0;
};

void PostgresDriver::disconnect() {
  session_.reset();
  prepared_.clear();
  awaited_.clear();
  queued_bytes_ = 0;
}

Failure PostgresDriver::give_up(Error error) {
  disconnect();
  if (is_outage(error) && patience_.on_outage) patience_.on_outage(error);
  return Failure(std::move(error));
}

Result<> PostgresDriver::connect() {
  disconnect();
  BH_LET(session_, connect_to_postgres(address_.text(), patience_.silence));
  BH_TRY(send_script(kSessionSettings));
  return flush();
}

Result<> PostgresDriver::ensure_session() {
  if (patience_.is_over != nullptr && *patience_.is_over) return lose("closing");
  if (is_in_transaction_ || !awaited_.empty())
    return session_ ? Result<>() : lose("the transaction has failed");
  // All that a server says to an idle session is that it is over, as after a restart.
  pollfd watched{session_ ? pq_.PQsocket(session_.get()) : -1, POLLIN, 0};
  if (session_ && poll(&watched, 1, 0) == 0) return {};
  if (patience_.on_outage) return lose("the session has ended");
  const Result<> connected = connect();
  return connected ? connected : give_up({connected.error().message, kOutage});
}

Result<> PostgresDriver::send_script(const char* sql) {
  if (pq_.PQsendQueryParams(session_.get(), sql, 0, nullptr, nullptr, nullptr, nullptr, 0) != 1)
    return lose();
  awaited_.emplace_back();
  return {};
}

Result<> PostgresDriver::run_script(const std::string& sql) {
  BH_TRY(ensure_session());
  BH_TRY(send_script(sql.c_str()));
  return flush();
}

Result<> PostgresDriver::queue(const char* sql, std::span<const SqlValue> values,
                               Database::RowHandler on_row) {
  BH_TRY(ensure_session());
  const int count = static_cast<int>(values.size());
  std::vector<Oid> types(count, kBigint);
  std::vector<uint64_t> numbers(count);
  std::vector<const char*> starts(count);
  std::vector<int> lengths(count, sizeof(uint64_t));
  const std::vector<int> formats(count, kBinary);
  for (int i = 0; i < count; ++i) {
    if (const auto* bytes = std::get_if<std::string_view>(&values[i])) {
      types[i] = kBytea;
      starts[i] = bytes->empty() ? "" : bytes->data();
      lengths[i] = static_cast<int>(bytes->size());
    } else {
      numbers[i] = htobe64(std::get<int64_t>(values[i]));
      starts[i] = reinterpret_cast<const char*>(&numbers[i]);
    }
    queued_bytes_ += lengths[i];
  }
  std::string& name = prepared_[sql];
  if (name.empty()) {
    name = format("s{}", prepared_.size());
    if (pq_.PQsendPrepare(session_.get(), name.c_str(), translate_sql(sql).c_str(), count,
                          types.data()) != 1) {
      return lose();
    }
    awaited_.emplace_back();
  }
  if (pq_.PQsendQueryPrepared(session_.get(), name.c_str(), count, starts.data(), lengths.data(),
                              formats.data(), kBinary) != 1) {
    return lose();
  }
  awaited_.push_back(std::move(on_row));
  return awaited_.size() < kMostQueued && queued_bytes_ < kMostQueuedBytes ? Result<>() : flush();
}

// Null after the last one of a statement.
Result<PostgresDriver::Answer> PostgresDriver::next_answer() {
  // Counted in looks, so that the time for which this process was stopped is not the server's.
  const int64_t most_looks = std::chrono::milliseconds(patience_.silence).count() / kLookEveryMs;
  for (int64_t looks = 0; pq_.PQisBusy(session_.get()) != 0;) {
    if (patience_.is_over != nullptr && *patience_.is_over) return lose("closing");
    if (looks >= most_looks) return lose(format("no answer for {} s", patience_.silence.count()));
    const int unsent = pq_.PQflush(session_.get());
    if (unsent < 0) return lose();
    // While it writes, libpq reads too.
    if (pq_.PQisBusy(session_.get()) == 0) break;
    pollfd watched{pq_.PQsocket(session_.get()), POLLIN, 0};
    if (unsent > 0) watched.events |= POLLOUT;
    looks = poll(&watched, 1, kLookEveryMs) > 0 ? 0 : looks + 1;
    if (pq_.PQconsumeInput(session_.get()) != 1) return lose();
  }
  return Answer(pq_.PQgetResult(session_.get()), pq_.PQclear);
}

Result<> PostgresDriver::take_answers(Database::RowHandler& on_row) {
  // So that a long answer is not held whole. Where that comes too late, the rows come together.
  if (on_row) pq_.PQsetSingleRowMode(session_.get());
  for (bool is_answered = false;; is_answered = true) {
    BH_LET(const Answer answer, next_answer());
    if (!answer) return is_answered ? Result<>() : lose();
    const ExecStatusType status = pq_.PQresultStatus(answer.get());
    if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK && status != PGRES_SINGLE_TUPLE) {
      const char* state = pq_.PQresultErrorField(answer.get(), PG_DIAG_SQLSTATE);
      const char* message = pq_.PQresultErrorField(answer.get(), PG_DIAG_MESSAGE_PRIMARY);
      if (state == nullptr || message == nullptr) return lose();
      return lose(printable(message), code_of_state(state));
    }
    changed_rows_ = parse_number<int64_t>(pq_.PQcmdTuples(answer.get())).value_or(0);
    for (int row = 0; on_row && row < pq_.PQntuples(answer.get()); ++row) {
      const Result<bool> go_on = on_row(PostgresRow(pq_, answer.get(), row));
      if (!go_on) return give_up(go_on.error());
      if (!*go_on) on_row = nullptr;
    }
  }
}

Result<> PostgresDriver::flush() {
  if (awaited_.empty()) return {};
  if (pq_.PQpipelineSync(session_.get()) != 1) return lose();
  queued_bytes_ = 0;
  while (!awaited_.empty()) {
    Database::RowHandler on_row = std::move(awaited_.front());
    awaited_.pop_front();
    BH_TRY(take_answers(on_row));
  }
  // A lone statement commits only now, and that may fail.
  BH_LET(const Answer last, next_answer());
  if (pq_.PQresultStatus(last.get()) != PGRES_PIPELINE_SYNC) return lose();
  return {};
}

Result<> PostgresDriver::begin(const char* sql) {
  BH_TRY(queue(sql, {}, {}));
  is_in_transaction_ = true;
  return {};
}

void PostgresDriver::end() {
  is_in_transaction_ = false;
  if (!awaited_.empty() || pq_.PQtransactionStatus(session_.get()) != PQTRANS_IDLE) disconnect();
}

}  // namespace

Result<std::unique_ptr<SqlDriver>> open_postgres(const StoreAddress& address, Patience patience) {
  BH_LET(const Libpq* pq, load_libpq());
  auto driver = std::make_unique<PostgresDriver>(*pq, address, std::move(patience));
  BH_TRY(driver->connect());
  return driver;
}

}  // namespace bulkhead::control::inline store
