#include "control/store/libpq.h"

#include <algorithm>
#include <vector>

#include "base/shared_library.h"
#include "base/text.h"
#include "control/store/database.h"

namespace bulkhead::control::inline store {
namespace {

constexpr std::chrono::seconds kLongestConnect(10);

Result<Libpq> find_functions() {
  const Result<SharedLibrary> library = SharedLibrary::load("libpq.so.5");
  if (!library) {
    return fail("PostgresConnection needs PostgreSQL's client library (libpq5): {}",
                library.error().message);
  }
  Libpq pq;
  bool is_whole = true;
#define BH_FIND_FUNCTION(name) is_whole = is_whole && library->bind(#name, pq.name);
  BH_LIBPQ_FUNCTIONS(BH_FIND_FUNCTION)
#undef BH_FIND_FUNCTION
  if (!is_whole) return fail("PostgresConnection needs libpq 14 or later");
  return pq;
}

}  // namespace

Result<const Libpq*> load_libpq() {
  static const Result<Libpq> loaded = find_functions();
  if (!loaded) return Failure(loaded.error());
  return &*loaded;
}

std::string last_complaint(const Libpq& pq, const PGconn* session) {
  const std::string_view text = pq.PQerrorMessage(session);
  return printable(trim(text.substr(0, text.find('\n'))));
}

Result<std::string> describe_connection(const std::string& connection) {
  BH_LET(const Libpq* pq, load_libpq());
  // libpq's own message would quote the text.
  Failure malformed = fail(
      "PostgresConnection is neither KEY=VALUE pairs nor a postgresql:// URI that libpq knows; in "
      "a URI, write @ and / of a password as %40 and %2F");
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> options(
      pq->PQconninfoParse(connection.c_str(), nullptr), pq->PQconninfoFree);
  if (!options) return malformed;
  std::vector<std::string> shown;
  for (const PQconninfoOption* option = options.get(); option->keyword != nullptr; ++option) {
    const std::string_view key = option->keyword;
    if (option->val == nullptr) continue;
    if (key != "host" && key != "hostaddr" && key != "port" && key != "dbname" && key != "service")
      continue;
    // That is the rest of a password, which has ended the URI's first part too early.
    if (std::string_view(option->val).find('@', 1) != std::string_view::npos) return malformed;
    shown.push_back(format("{}={}", key, option->val));
  }
  return printable(format("PostgreSQL ({})", join(shown, " ")));
}

Result<PostgresSession> connect_to_postgres(const std::string& connection,
                                            std::chrono::seconds patience) {
  BH_LET(const Libpq* pq, load_libpq());
  BH_LET(const std::string name, describe_connection(connection));
  const std::string timeout = std::to_string(std::min(patience, kLongestConnect).count());
  // The site's settings come in the place of dbname, and override those before it.
  const char* const keys[] = {"application_name", "keepalives_idle", "target_session_attrs",
                              "dbname",           "connect_timeout", nullptr};
  const char* const values[] = {"bulkhead",      "30",   "primary", connection.c_str(),
                                timeout.c_str(), nullptr};
  const auto connect = [&] {
    return PostgresSession(pq->PQconnectdbParams(keys, values, 1), pq->PQfinish);
  };
  const auto began = std::chrono::steady_clock::now();
  PostgresSession session = connect();
  if (pq->PQstatus(session.get()) != CONNECTION_OK) {
    // Only a quick answer can have been a refusal. The server may also have come up just now.
    const bool is_up = std::chrono::steady_clock::now() - began < std::chrono::seconds(1) &&
                       pq->PQpingParams(keys, values, 1) == PQPING_OK;
    if (is_up) session = connect();
    if (pq->PQstatus(session.get()) != CONNECTION_OK) {
      return Failure(Error{format("{}: {}", name, last_complaint(*pq, session.get())),
                           is_up ? EACCES : kOutage});
    }
  }
  pq->PQsetNoticeProcessor(
      session.get(), [](void*, const char*) {}, nullptr);
  if (pq->PQsetnonblocking(session.get(), 1) != 0 || pq->PQenterPipelineMode(session.get()) != 1)
    return fail("{}: {}", name, last_complaint(*pq, session.get()));
  return session;
}

}  // namespace bulkhead::control::inline store
