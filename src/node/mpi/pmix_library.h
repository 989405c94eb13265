// libpmix, loaded at run time and told about one step. Only the PMIx server's files include this.
#pragma once

#include <netinet/in.h>
#include <pmix_server.h>

#include "base/result.h"
#include "wire/mpi_messages.h"

namespace bulkhead::node::inline mpi {

pmix_proc_t pmix_process(const std::string& world, uint32_t rank);

class PmixLibrary {
 public:
  // From now on the library's thread calls `host`.
  static Result<PmixLibrary> start(const MpiWorld& world, pmix_server_module_t& host);

  const sockaddr_in& address() const { return address_; }
  pmix_status_t fetch(const pmix_proc_t& rank, pmix_dmodex_response_fn_t reply, void* data) const {
    return fetch_(&rank, reply, data);
  }
  // Also removes the files that ranks asked it to.
  void stop() const { finalize_(); }

 private:
  Result<> load();
  Result<> check(pmix_status_t status, const char* action) const;
  Result<> initialise(const MpiWorld& world, pmix_server_module_t& host) const;
  Result<> describe(const MpiWorld& world) const;
  Result<> find_address(const MpiWorld& world);

  decltype(&PMIx_server_init) init_ = nullptr;
  decltype(&PMIx_server_finalize) finalize_ = nullptr;
  decltype(&PMIx_server_register_nspace) register_world_ = nullptr;
  decltype(&PMIx_server_register_client) register_rank_ = nullptr;
  decltype(&PMIx_server_setup_fork) variables_for_ = nullptr;
  decltype(&PMIx_server_dmodex_request) fetch_ = nullptr;
  const char* (*status_text_)(pmix_status_t) = nullptr;
  sockaddr_in address_{};
};

}  // namespace bulkhead::node::inline mpi
