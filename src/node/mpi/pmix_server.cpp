#include "node/mpi/pmix_server.h"

#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "base/files.h"
#include "base/text.h"
#include "node/mpi/pmix_library.h"
#include "node/mpi/pmix_proxy.h"
#include "node/mpi/world.h"
#include "wire/channel.h"
#include "wire/codec.h"

namespace bulkhead::node::inline mpi {
namespace {

constexpr size_t kLongestAbortText = 200;

// How libpmix wants to be given data.
struct PmixReply {
  pmix_modex_cbfunc_t function = nullptr;
  void* context = nullptr;

  void give(std::optional<std::string> data) const {
    if (!data) return function(PMIX_ERR_NOT_FOUND, nullptr, 0, context, nullptr, nullptr);
    auto* kept = new std::string(std::move(*data));
    function(
        PMIX_SUCCESS, kept->empty() ? nullptr : kept->data(), kept->size(), context,
        [](void* done) { delete static_cast<std::string*>(done); }, kept);
  }
};

// libpmix calls the public members on a thread of its own; hear() and serve() run on the main one.
class PmixHost {
 public:
  PmixHost(MpiWorld world, Channel helper)
      : world_(std::move(world)), size_(count_ranks(world_)), helper_(std::move(helper)) {}

  void serve(Fd listener);

  // Every start of a program is a point that all ranks must reach.
  pmix_status_t note(uint32_t rank, bool finished) {
    if (size_ == 1) return PMIX_OPERATION_SUCCEEDED;
    MpiProgress& progress = progress_.try_emplace(rank, MpiProgress{rank, 0, true}).first->second;
    if (std::exchange(progress.finished, finished) && !finished) ++progress.meetings;
    tell({progress});
    return PMIX_OPERATION_SUCCEEDED;
  }

  pmix_status_t abort_step(uint32_t rank, int status, const char* text) {
    // A lone rank exits by itself, and its task may be a shell that has more to do.
    if (size_ == 1) return PMIX_OPERATION_SUCCEEDED;
    std::string cause = format("task {} aborted the MPI job", rank);
    const std::string_view reason = text == nullptr ? "" : trim(text);
    if (!reason.empty() && reason != "N/A")
      cause.append(": ").append(reason.substr(0, kLongestAbortText));
    tell({MpiAbort{cause, status}});
    return PMIX_OPERATION_SUCCEEDED;
  }

  pmix_status_t fence(const pmix_proc_t* processes, size_t count, std::string_view data,
                      PmixReply reply) {
    std::set<uint32_t> ranks;
    for (size_t i = 0; i < count; ++i) {
      const uint32_t rank = processes[i].rank;
      if (world_.name != processes[i].nspace || (rank >= size_ && rank != PMIX_RANK_WILDCARD))
        return PMIX_ERR_BAD_PARAM;
      ranks.insert(rank);
    }
    if (size_ == 1) {
      reply.give(std::string(data));
      return PMIX_SUCCESS;
    }
    if (ranks.contains(PMIX_RANK_WILDCARD) || ranks.size() == size_) ranks.clear();
    if (data.size() > kMostMpiBytes) return refuse_excess();
    MpiFence fence{true, {ranks.begin(), ranks.end()}, std::string(data)};
    {
      const std::lock_guard lock(waiting_mutex_);
      fences_.emplace(fence.ranks, reply);
    }
    tell({std::move(fence)});
    return PMIX_SUCCESS;
  }

  pmix_status_t fetch(const pmix_proc_t& process, PmixReply reply) {
    if (world_.name != process.nspace || process.rank >= size_) return PMIX_ERR_NOT_FOUND;
    {
      const std::lock_guard lock(waiting_mutex_);
      fetches_.emplace(process.rank, reply);
    }
    tell({MpiFetch{process.rank, world_.own_node}});
    return PMIX_SUCCESS;
  }

  void answer(const MpiFetch& request, pmix_status_t status, std::string_view data) {
    if (data.size() > kMostMpiBytes) status = refuse_excess();
    MpiFetched fetched{request};
    if (status == PMIX_SUCCESS) fetched.data = data;
    tell({std::move(fetched)});
  }

 private:
  // It is written before the rank goes on, so the helper has it before the rank can exit.
  void tell(const MpiExchange& message) {
    const std::string frame = framed(encode(message));
    const std::lock_guard lock(writing_mutex_);
    (void)write_all(helper_.fd(), frame);
  }

  pmix_status_t refuse_excess() {
    tell({MpiAbort{format("the tasks have published more than {} bytes", kMostMpiBytes), 1}});
    return PMIX_ERR_OUT_OF_RESOURCE;
  }

  Result<sockaddr_in> find_library();
  Result<> hear(MpiExchange message);
  void complete(const MpiFence& piece);
  void complete(const MpiFetched& fetched);

  MpiWorld world_;
  const uint32_t size_;
  Channel helper_;
  std::mutex writing_mutex_;
  std::optional<PmixLibrary> library_;
  std::map<uint32_t, MpiProgress> progress_;  // for libpmix's thread alone
  std::string gathered_;

  std::mutex waiting_mutex_;  // guards the two below, and is never held during another call
  std::multimap<std::vector<uint32_t>, PmixReply> fences_;  // equal ones in the order they came
  std::multimap<uint32_t, PmixReply> fetches_;
};

// libpmix passes its callbacks nothing of ours.
PmixHost* the_host = nullptr;

pmix_server_module_t make_callbacks() {
  pmix_server_module_t calls{};
  calls.client_connected = [](const pmix_proc_t* process, void*, pmix_op_cbfunc_t, void*) {
    return the_host->note(process->rank, false);
  };
  calls.client_finalized = [](const pmix_proc_t* process, void*, pmix_op_cbfunc_t, void*) {
    return the_host->note(process->rank, true);
  };
  calls.abort = [](const pmix_proc_t* process, void*, int status, const char* text, pmix_proc_t*,
                   size_t, pmix_op_cbfunc_t,
                   void*) { return the_host->abort_step(process->rank, status, text); };
  calls.fence_nb = [](const pmix_proc_t* processes, size_t count, const pmix_info_t*, size_t,
                      char* data, size_t size, pmix_modex_cbfunc_t reply, void* context) {
    return the_host->fence(processes, count, {data, size}, {reply, context});
  };
  calls.direct_modex = [](const pmix_proc_t* process, const pmix_info_t*, size_t,
                          pmix_modex_cbfunc_t reply, void* context) {
    return the_host->fetch(*process, {reply, context});
  };
  // Only where this is set does libpmix take note of the files to remove after a rank.
  calls.job_control = [](const pmix_proc_t*, const pmix_proc_t*, size_t, const pmix_info_t*, size_t,
                         pmix_info_cbfunc_t,
                         void*) -> pmix_status_t { return PMIX_ERR_NOT_SUPPORTED; };
  return calls;
}

Result<sockaddr_in> PmixHost::find_library() {
  static pmix_server_module_t calls = make_callbacks();
  if (!library_) {
    if (size_ == 1) world_.directory += format("/{}", getpid());
    BH_LET(library_, PmixLibrary::start(world_, calls));
  }
  return library_->address();
}

void PmixHost::complete(const MpiFence& piece) {
  gathered_ += piece.data;
  if (piece.continues) return;
  std::string data = std::exchange(gathered_, {});
  std::unique_lock lock(waiting_mutex_);
  const auto [first, end] = fences_.equal_range(piece.ranks);
  if (first == end) return;
  const PmixReply reply = fences_.extract(first).mapped();
  lock.unlock();
  reply.give(std::move(data));
}

void PmixHost::complete(const MpiFetched& fetched) {
  std::vector<PmixReply> replies;
  {
    const std::lock_guard lock(waiting_mutex_);
    while (const auto entry = fetches_.extract(fetched.request.rank))
      replies.push_back(entry.mapped());
  }
  for (const PmixReply& reply : replies) reply.give(fetched.data);
}

Result<> PmixHost::hear(MpiExchange message) {
  if (const auto* piece = std::get_if<MpiFence>(&message.body)) complete(*piece);
  if (const auto* fetched = std::get_if<MpiFetched>(&message.body)) complete(*fetched);
  const auto* request = std::get_if<MpiFetch>(&message.body);
  if (request == nullptr) return {};
  BH_TRY(find_library());
  const auto reply = [](pmix_status_t status, char* data, size_t size, void* context) {
    const std::unique_ptr<MpiFetch> asked(static_cast<MpiFetch*>(context));
    the_host->answer(*asked, status, {data, size});
  };
  auto* context = new MpiFetch(*request);
  const pmix_status_t status =
      library_->fetch(pmix_process(world_.name, request->rank), reply, context);
  if (status != PMIX_SUCCESS) reply(status, nullptr, 0, context);
  return {};
}

void PmixHost::serve(Fd listener) {
  PmixProxy proxy(std::move(listener), world_.name, size_, [this] { return find_library(); });
  Result<> health;
  for (bool is_needed = true; is_needed && health && proxy.health();) {
    PollSet set;
    proxy.watch(set);
    if (proxy.is_done()) break;

    set.add(helper_.fd(), POLLIN, [&] { is_needed = helper_.fill(); });
    bool has_heard = false;
    while (const auto frame = helper_.take()) {
      auto message = decode<MpiExchange>(frame->payload);
      if (message && health) health = hear(std::move(*message));
      has_heard = true;
    }
    if (!has_heard) set.wait();
  }
  if (health) health = proxy.health();
  if (!health) {
    tell({MpiAbort{format("no PMIx server on {}: {}", world_.nodes[world_.own_node].name,
                          health.error().message),
                   1}});
  }
  if (!library_) return;
  library_->stop();
  (void)remove_tree(world_.directory);
}

}  // namespace

void run_pmix_server() {
  prctl(PR_SET_NAME, kPmixServerName);
  Channel helper(duplicate(STDIN_FILENO).value_or(Fd()));
  auto frame = helper.receive(kNever);
  auto world = frame ? decode<MpiWorld>(frame->payload) : std::nullopt;
  if (!world || frame->descriptors.size() != 1 || world->own_node >= world->nodes.size()) _exit(1);
  umask(077);
  signal(SIGCHLD, SIG_IGN);
  PmixHost host(std::move(*world), std::move(helper));
  the_host = &host;
  host.serve(std::move(frame->descriptors[0]));
  wait(nullptr);  // for all forks, since none leaves a status
  _exit(0);
}

}  // namespace bulkhead::node::inline mpi
