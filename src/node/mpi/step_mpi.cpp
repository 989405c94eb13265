#include "node/mpi/step_mpi.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/files.h"
#include "base/run_program.h"
#include "node/mpi/pmix_proxy.h"
#include "node/mpi/pmix_server.h"
#include "node/mpi/unread_input.h"
#include "wire/codec.h"
#include "wire/unix_socket.h"

namespace bulkhead::node::inline mpi {
namespace {

constexpr int kLowestPmiDescriptor = 10;  // scripts use those below for themselves
constexpr size_t kPmiBlock = 4096;
constexpr int kMostLastBlocks = 16;  // what a task leaves running may go on writing

constexpr std::chrono::milliseconds kShortestLookPause(50);
constexpr std::chrono::seconds kLongestLookPause(5);

// libpmix gives up on a server after four seconds, which a busy node can take to start it.
constexpr std::string_view kPatienceVariable = "PMIX_MCA_ptl_base_handshake_wait_time";

// What libpmix would tell a client, which is known without it.
Environment pmix_variables(const MpiWorld& world, uint32_t rank, uint16_t port) {
  Environment variables = {"PMIX_NAMESPACE=" + world.name, format("PMIX_RANK={}", rank),
                           "PMIX_HOSTNAME=" + world.nodes[world.own_node].name,
                           "PMIX_GDS_MODULE=hash", "PMIX_SECURITY_MODE=native"};
  // Each release of the client looks for the newest of these that it knows.
  for (const char* release : {"41", "4", "3", "21", "2"}) {
    variables.push_back(format("PMIX_SERVER_URI{}={}.{};tcp4://127.0.0.1:{}", release,
                               kPmixServerName, world.own_node, port));
  }
  return variables;
}

Environment server_environment(Environment environment) {
  std::erase_if(environment, [](const std::string& entry) {
    constexpr std::string_view kKept[] = {"LD_LIBRARY_PATH=", "HOME=", "PMIX_", "HWLOC_",
                                          "BULKHEAD_"};
    return std::ranges::none_of(kKept,
                                [&](std::string_view prefix) { return entry.starts_with(prefix); });
  });
  // As the tasks have been told.
  set_variable(environment, "PMIX_MCA_gds", "hash");
  set_variable(environment, "PMIX_MCA_psec", "native");
  return environment;
}

// Like recv. From the second call on, the kernel also says which process wrote the bytes.
ssize_t receive_from(int socket, iovec block, pid_t& writer) {
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(ucred))];
  msghdr message{
      .msg_iov = &block, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
  const ssize_t count = recvmsg(socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  if (count <= 0) return count;
  if (const cmsghdr* part = CMSG_FIRSTHDR(&message);
      part != nullptr && part->cmsg_type == SCM_CREDENTIALS) {
    std::memcpy(&writer, CMSG_DATA(part) + offsetof(ucred, pid), sizeof writer);
  } else {
    const int on = 1;
    setsockopt(socket, SOL_SOCKET, SO_PASSCRED, &on, sizeof on);
  }
  return count;
}

}  // namespace

void MpiAccess::adopt(Environment& environment) const {
  environment.insert(environment.end(), variables.begin(), variables.end());
  if (!pmi) return;
  environment.push_back(format("PMI_FD={}", fcntl(pmi.get(), F_DUPFD, kLowestPmiDescriptor)));
}

StepMpi::StepMpi(const MpiSettings& settings, const MpiWorld& world, const Environment& environment,
                 MpiSender to_srun)
    : settings_(settings),
      world_(world),
      environment_(environment),
      to_srun_(std::move(to_srun)),
      size_(count_ranks(world_)),
      speakers_(own_ranks(world_).size()) {}

Result<> StepMpi::open() {
  if (!settings_.offers_pmix) return {};
  Result<Fd> listener = listen_on_loopback(port_);
  if (listener) listener_ = std::move(*listener);
  // A host without a loopback address must still run steps that need no MPI.
  if (!listener && settings_.is_required) return Failure(listener.error());
  return {};
}

Result<MpiAccess> StepMpi::admit() {
  const uint32_t rank = own_ranks(world_)[sockets_.size()];
  Fd& own_end = sockets_.emplace_back();
  MpiAccess access;
  if (listener_) {
    access.variables = pmix_variables(world_, rank, port_);
    if (!find_variable(environment_, kPatienceVariable))
      access.variables.push_back(format("{}=600", kPatienceVariable));
  }
  if (!settings_.offers_pmi) return access;
  BH_LET(auto ends, make_socket_pair());
  own_end = std::move(ends.first);
  access.pmi = std::move(ends.second);
  access.variables.insert(
      access.variables.end(),
      {format("PMI_RANK={}", rank), format("PMI_SIZE={}", size_), "PMI_JOBID=" + world_.name});
  return access;
}

// MPICH before 4.2 stops serving its connections when it enters its last barrier, although a rank
// that is still closing one needs an answer over TCP. Unread input shows that one does. Once let
// out, the rank closes the connection, and the other goes on.
Instant StepMpi::break_deadlock() {
  std::vector<uint32_t> waiting;
  for (uint32_t local = 0; pmi_ && local < sockets_.size(); ++local) {
    if (pmi_->is_at_last_barrier(local)) waiting.push_back(local);
  }
  if (waiting.empty()) return finalizing_since_ = kNever;
  const Instant now = SteadyClock::now();
  if (finalizing_since_ == kNever) {
    finalizing_since_ = now;
  } else if (now < next_look_) {
    return next_look_;
  } else {
    const SocketInodes unread = find_unread_sockets();
    for (const uint32_t local : waiting) {
      if (holds_any(speakers_[local], unread)) pmi_->release(local);
    }
  }
  return next_look_ =
             now + std::clamp<SteadyClock::duration>((now - finalizing_since_) / 4,
                                                     kShortestLookPause, kLongestLookPause);
}

Instant StepMpi::watch(PollSet& set, bool may_listen) {
  const Instant again = break_deadlock();
  for (uint32_t local = 0; local < sockets_.size(); ++local) {
    if (pmi_ && !pmi_->unsent(local).empty()) {
      set.add(sockets_[local].get(), POLLOUT, [this, local] { write_to(local); });
    } else if (may_listen) {
      set.add(sockets_[local].get(), POLLIN, [this, local] { read_from(local); });
    }
  }
  set.add(listener_.get(), POLLIN, [this] { start_server(); });
  if (!pmix_) return again;
  const bool has_news = pmix_->flush() && pmix_->unsent_bytes() > 0;
  const auto events = static_cast<short>((may_listen ? POLLIN : 0) | (has_news ? POLLOUT : 0));
  set.add(events == 0 ? -1 : pmix_->fd(), events, [this, may_listen] {
    if (may_listen) hear_server();
  });
  return again;
}

// Returns whether there may be more.
bool StepMpi::read_from(uint32_t local) {
  Fd& socket = sockets_[local];
  if (!socket) return false;
  char block[kPmiBlock];
  const ssize_t count = receive_from(socket.get(), {block, sizeof block}, speakers_[local]);
  if (count == 0 || (count < 0 && errno != EAGAIN)) socket.reset();
  if (count <= 0) return false;
  if (!pmi_) pmi_.emplace(world_, to_srun_);
  pmi_->hear(local, std::string_view(block, count));
  write_to(local);
  return true;
}

void StepMpi::write_to(uint32_t local) {
  std::string& unsent = pmi_->unsent(local);
  if (unsent.empty()) return;
  const ssize_t count =
      send(sockets_[local].get(), unsent.data(), unsent.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (count >= 0 || errno != EAGAIN) unsent.erase(0, count < 0 ? unsent.npos : count);
}

void StepMpi::start_server() {
  if (!listener_) return;
  if (const Result<> started = spawn_server(); !started)
    to_srun_({MpiAbort{started.error().message, 1}});
  listener_.reset();
}

// libpmix has threads, and loads code that the user names. A new image keeps both away from this
// process and from the memory that it inherited.
Result<> StepMpi::spawn_server() {
  BH_LET(auto ends, make_socket_pair());
  // Signals to the step are not for it.
  const Result<pid_t> pid =
      start_program({.words = {kPmixServerName},
                     .environment = server_environment(environment_),
                     .streams = {ends.second.get(), STDOUT_FILENO, STDERR_FILENO},
                     .prepare = [] { close_all_except({}); },
                     .path = "/proc/self/exe",
                     .blocks_signals = true,
                     .may_stall = true});
  if (!pid) return system_failure(pid.error().system_code, "cannot start the PMIx server");
  server_ = *pid;
  had_server_ = true;
  std::vector<Fd> listener;
  listener.push_back(std::move(listener_));
  pmix_.emplace(std::move(ends.first)).queue(encode(world_), std::move(listener));
  return {};
}

void StepMpi::hear_server() {
  if (!pmix_) return;
  const bool is_there = pmix_->fill();
  while (const auto frame = pmix_->take()) {
    if (auto message = decode<MpiExchange>(frame->payload)) to_srun_(std::move(*message));
  }
  if (is_there) return;
  pmix_.reset();
  to_srun_(
      {MpiAbort{format("the PMIx server on {} has died", world_.nodes[world_.own_node].name)}});
}

void StepMpi::hear(const MpiExchange& from_srun) {
  const auto* fence = std::get_if<MpiFence>(&from_srun.body);
  if (fence != nullptr && !fence->is_pmix) {
    if (pmi_) pmi_->hear(*fence);
    return;
  }
  start_server();
  if (pmix_) pmix_->queue(encode(from_srun));
}

void StepMpi::catch_up(uint32_t local) {
  for (int block = 0; block < kMostLastBlocks && read_from(local); ++block) {
  }
  hear_server();
}

void StepMpi::note_exit(pid_t child) {
  if (child == server_) server_ = 0;
}

void StepMpi::close() {
  sockets_.clear();
  listener_.reset();
  pmix_.reset();
}

void StepMpi::remove_files() const {
  if (had_server_) (void)remove_tree(world_.directory);
}

}  // namespace bulkhead::node::inline mpi
