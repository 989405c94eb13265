// PostgreSQL's client library, loaded when it is first needed: with all that it links, it would
// otherwise cost every controller megabytes, and every site a package.
#pragma once

#include <libpq-fe.h>

#include <chrono>
#include <memory>
#include <string>

#include "base/result.h"

namespace bulkhead::control::inline store {

// clang-format off
#define BH_LIBPQ_FUNCTIONS(F)                                                                    \
  F(PQclear) F(PQcmdTuples) F(PQconnectdbParams) F(PQconninfoFree) F(PQconninfoParse)            \
  F(PQconsumeInput) F(PQenterPipelineMode) F(PQerrorMessage) F(PQfinish) F(PQflush)              \
  F(PQgetResult) F(PQgetlength) F(PQgetvalue) F(PQisBusy) F(PQntuples) F(PQpingParams)           \
  F(PQpipelineSync) F(PQresultErrorField) F(PQresultStatus) F(PQsendPrepare)                     \
  F(PQsendQueryParams) F(PQsendQueryPrepared) F(PQsetNoticeProcessor) F(PQsetSingleRowMode)      \
  F(PQsetnonblocking) F(PQsocket) F(PQstatus) F(PQtransactionStatus)
// clang-format on

struct Libpq {
#define BH_DECLARE_FUNCTION(name) decltype(&::name) name = nullptr;
  BH_LIBPQ_FUNCTIONS(BH_DECLARE_FUNCTION)
#undef BH_DECLARE_FUNCTION
};

Result<const Libpq*> load_libpq();

// Such as "PostgreSQL (host=db1 dbname=jobs)". Neither this nor the failure repeats a password.
Result<std::string> describe_connection(const std::string& connection);

using PostgresSession = std::unique_ptr<PGconn, void (*)(PGconn*)>;
// Does not block from then on, and is in pipeline mode. The code is kOutage unless a server is
// there and turns us away.
Result<PostgresSession> connect_to_postgres(const std::string& connection,
                                            std::chrono::seconds patience);

// What went wrong last, on one line.
std::string last_complaint(const Libpq& pq, const PGconn* session);

}  // namespace bulkhead::control::inline store
