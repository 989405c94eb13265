#include "node/mpi/pmix_library.h"

#include <arpa/inet.h>
#include <unistd.h>

#include <deque>
#include <list>

#include "base/files.h"
#include "base/shared_library.h"
#include "base/text.h"
#include "node/mpi/pmix_server.h"
#include "node/mpi/world.h"

namespace bulkhead::node::inline mpi {
namespace {

constexpr const char* kPmixLibrary = "libpmix.so.2";

// Attributes, and what they point to. The header's macros for this call functions that differ
// between releases; the structures do not.
class PmixAttributes {
 public:
  void add_flag(const char* key) { add(key, PMIX_BOOL).data.flag = true; }
  void add_short(const char* key, size_t value) { add(key, PMIX_UINT16).data.uint16 = value; }
  void add_count(const char* key, size_t value) { add(key, PMIX_UINT32).data.uint32 = value; }
  void add_rank(const char* key, uint32_t rank) { add(key, PMIX_PROC_RANK).data.rank = rank; }
  void add_text(const char* key, std::string text) {
    add(key, PMIX_STRING).data.string = texts_.emplace_back(std::move(text)).data();
  }
  // `inner` must be complete, and must outlive this.
  void add_list(const char* key, PmixAttributes& inner) {
    add(key, PMIX_DATA_ARRAY).data.darray =
        &arrays_.emplace_back(pmix_data_array_t{PMIX_INFO, inner.size(), inner.data()});
  }

  pmix_info_t* data() { return items_.data(); }
  size_t size() const { return items_.size(); }

 private:
  pmix_value_t& add(std::string_view key, pmix_data_type_t type) {
    pmix_info_t& item = items_.emplace_back();
    key.copy(item.key, PMIX_MAX_KEYLEN);
    item.value.type = type;
    return item.value;
  }

  std::vector<pmix_info_t> items_;
  std::list<std::string> texts_;
  std::list<pmix_data_array_t> arrays_;
};

std::string list_ranks(const std::vector<uint32_t>& ranks) {
  std::string text;
  for (const uint32_t rank : ranks) text += format("{}{}", text.empty() ? "" : ",", rank);
  return text;
}

void describe_rank(const MpiWorld& world, uint32_t node, size_t local, PmixAttributes& rank) {
  const uint32_t number = world.nodes[node].ranks[local];
  rank.add_rank(PMIX_RANK, number);
  rank.add_short(PMIX_LOCAL_RANK, local);
  rank.add_short(PMIX_NODE_RANK, local);
  rank.add_count(PMIX_NODEID, node);
  rank.add_text(PMIX_HOSTNAME, world.nodes[node].name);
  if (node != world.own_node) return;
  rank.add_rank(PMIX_GLOBAL_RANK, number);
  rank.add_rank(PMIX_APP_RANK, number);
  rank.add_count(PMIX_APPNUM, 0);
}

}  // namespace

pmix_proc_t pmix_process(const std::string& world, uint32_t rank) {
  pmix_proc_t process{.rank = rank};
  world.copy(process.nspace, PMIX_MAX_NSLEN);
  return process;
}

Result<PmixLibrary> PmixLibrary::start(const MpiWorld& world, pmix_server_module_t& host) {
  PmixLibrary library;
  BH_TRY(library.load());
  BH_TRY(make_directories(world.directory + "/ranks", 0700));
  BH_TRY(library.initialise(world, host));
  BH_TRY(library.describe(world));
  for (const uint32_t rank : own_ranks(world)) {
    const pmix_proc_t process = pmix_process(world.name, rank);
    BH_TRY(library.check(
        library.register_rank_(&process, geteuid(), getegid(), nullptr, nullptr, nullptr),
        "take a rank"));
  }
  BH_TRY(library.find_address(world));
  return library;
}

Result<> PmixLibrary::load() {
  const auto library = SharedLibrary::load(kPmixLibrary, SharedLibrary::Symbols::kExported);
  if (!library)
    return fail("{}; install libpmix, or put its folder in LD_LIBRARY_PATH",
                library.error().message);
  if (library->find<void()>("PMIx_server_define_process_set") == nullptr)
    return fail("{} is older than release 4", kPmixLibrary);
  BH_TRY(library->bind("PMIx_server_init", init_));
  BH_TRY(library->bind("PMIx_server_finalize", finalize_));
  BH_TRY(library->bind("PMIx_server_register_nspace", register_world_));
  BH_TRY(library->bind("PMIx_server_register_client", register_rank_));
  BH_TRY(library->bind("PMIx_server_setup_fork", variables_for_));
  BH_TRY(library->bind("PMIx_server_dmodex_request", fetch_));
  return library->bind("PMIx_Error_string", status_text_);
}

Result<> PmixLibrary::check(pmix_status_t status, const char* action) const {
  if (status == PMIX_SUCCESS || status == PMIX_OPERATION_SUCCEEDED) return {};
  return fail("libpmix cannot {}: {}", action, status_text_(status));
}

Result<> PmixLibrary::initialise(const MpiWorld& world, pmix_server_module_t& host) const {
  PmixAttributes server;
  server.add_text(PMIX_SERVER_NSPACE, kPmixServerName);
  server.add_rank(PMIX_SERVER_RANK, world.own_node);
  server.add_text(PMIX_SERVER_TMPDIR, world.directory);
  server.add_text(PMIX_SYSTEM_TMPDIR, world.directory);
  server.add_text(PMIX_HOSTNAME, world.nodes[world.own_node].name);
  server.add_flag(PMIX_HOSTNAME_KEEP_FQDN);
  server.add_count(PMIX_NODEID, world.own_node);
  // Otherwise every rank explores the hardware for itself.
  if (own_ranks(world).size() > 1) server.add_flag(PMIX_SERVER_SHARE_TOPOLOGY);
  return check(init_(&host, server.data(), server.size()), "start");
}

Result<> PmixLibrary::describe(const MpiWorld& world) const {
  const std::vector<uint32_t>& own = own_ranks(world);
  PmixAttributes job;
  job.add_text(PMIX_JOBID, world.name);
  for (const char* key : {PMIX_UNIV_SIZE, PMIX_JOB_SIZE, PMIX_APP_SIZE, PMIX_MAX_PROCS})
    job.add_count(key, count_ranks(world));
  job.add_count(PMIX_JOB_NUM_APPS, 1);
  job.add_count(PMIX_APPNUM, 0);
  job.add_count(PMIX_NUM_NODES, world.nodes.size());
  job.add_text(PMIX_TMPDIR, world.directory);
  job.add_text(PMIX_NSDIR, world.directory + "/ranks");
  job.add_flag(PMIX_TDIR_RMCLEAN);
  std::vector<std::string> names, ranks;
  for (const MpiNode& node : world.nodes) {
    names.push_back(node.name);
    ranks.push_back(list_ranks(node.ranks));
  }
  job.add_text(PMIX_NODE_MAP, "raw:" + join(names, ","));
  job.add_text(PMIX_PROC_MAP, "raw:" + join(ranks, ";"));
  job.add_count(PMIX_LOCAL_SIZE, own.size());
  job.add_count(PMIX_NODE_SIZE, own.size());
  job.add_text(PMIX_LOCAL_PEERS, ranks[world.own_node]);
  job.add_rank(PMIX_LOCALLDR, own.front());
  std::deque<PmixAttributes> of_ranks;
  for (uint32_t node = 0; node < world.nodes.size(); ++node) {
    for (size_t local = 0; local < world.nodes[node].ranks.size(); ++local) {
      describe_rank(world, node, local, of_ranks.emplace_back());
      job.add_list(PMIX_PROC_DATA, of_ranks.back());
    }
  }
  const pmix_proc_t all = pmix_process(world.name, PMIX_RANK_WILDCARD);
  // Without a callback, it returns when it has copied everything.
  return check(register_world_(all.nspace, own.size(), job.data(), job.size(), nullptr, nullptr),
               "take the step");
}

// From the variables that libpmix would give a rank: PMIX_SERVER_URI4=NAME;tcp4://HOST:PORT.
Result<> PmixLibrary::find_address(const MpiWorld& world) {
  constexpr std::string_view kScheme = ";tcp4://";
  const pmix_proc_t first = pmix_process(world.name, own_ranks(world).front());
  char** variables = nullptr;
  BH_TRY(check(variables_for_(&first, &variables), "say where it listens"));
  for (char** entry = variables; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const size_t scheme = text.find(kScheme);
    if (!text.starts_with("PMIX_SERVER_URI") || scheme == text.npos) continue;
    const auto parts = split(text.substr(scheme + kScheme.size()), ':');
    const auto port = parts.size() == 2 ? parse_number<uint16_t>(parts[1]) : std::nullopt;
    if (!port || inet_pton(AF_INET, std::string(parts[0]).c_str(), &address_.sin_addr) != 1)
      continue;
    address_.sin_family = AF_INET;
    address_.sin_port = htons(*port);
    return {};
  }
  return fail("libpmix listens on no IPv4 address");
}

}  // namespace bulkhead::node::inline mpi
