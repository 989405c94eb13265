#include "control/server/candidacy.h"

#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "base/fd.h"
#include "base/files.h"
#include "base/users.h"
#include "control/store/copy.h"
#include "io/daemon.h"
#include "io/log.h"
#include "io/trust.h"
#include "wire/endpoint.h"

namespace bulkhead::control::inline server {
namespace {

constexpr std::chrono::seconds kHeadStart(2);  // of each controller over the next
constexpr std::chrono::seconds kHandOverTime(4);
constexpr int kKnockMs = 1000;

// The kernel answers for a frozen process too.
bool answers_at(const std::string& host, uint32_t port) {
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), std::to_string(port).c_str(), &wanted, &found) != 0) return false;
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  const Fd knocker(socket(found->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (connect(knocker.get(), found->ai_addr, found->ai_addrlen) == 0) return true;
  pollfd watched{knocker.get(), POLLOUT, 0};
  return errno == EINPROGRESS && poll(&watched, 1, kKnockMs) == 1 && watched.revents == POLLOUT;
}

// Only a leader listens, and only the holder of the lock leads.
Result<> check_nobody_serves(const Membership& membership, const std::string& own_name,
                             const StoreAddress& store) {
  for (const ControllerHost& other : membership.controllers) {
    const std::string& host = other.address.empty() ? other.name : other.address;
    if (other.name == own_name || !answers_at(host, membership.controller_port)) continue;
    // A process that dies may lose its lock before its port.
    std::this_thread::sleep_for(2 * kLeaseBeat);
    if (!answers_at(host, membership.controller_port)) continue;
    return fail(
        "{} is free here while {} serves on port {}: the two do not share "
        "their store, or locks do not work between them, or Slurm still runs there",
        store.name(), other.name, membership.controller_port);
  }
  return {};
}

// The number of controllers, if this host is none of them.
size_t own_rank(const Membership& membership) {
  const std::vector<ControllerHost>& all = membership.controllers;
  const auto key_of_host = [](const ControllerHost& each) { return host_key(each.name); };
  return std::ranges::find(all, host_key(short_host_name()), key_of_host) - all.begin();
}

}  // namespace

void fit_to_directory(Membership& membership, const StatePaths& paths) {
  const Result<std::string> reason = read_file(paths.one_machine_marker());
  if (!reason) return;
  // Only `bulkhead up` gives no reason.
  if (reason->empty() && !membership.controllers.empty()) membership.postgres.clear();
  membership.controllers.clear();
}

Result<std::shared_ptr<Lease>> Candidacy::win(const Membership& membership) {
  if (!store_) {
    const size_t rank = own_rank(membership);
    const bool is_listed = rank < membership.controllers.size();
    store_ = configured_store(paths_.database(), membership);
    candidate_ = {is_listed ? membership.controllers[rank].name : short_host_name(), paths_.root,
                  membership.controllers.size() > 1};
    witness_ = std::make_shared<Witness>(paths_.root, *store_);
    may_wait_ = !membership.controllers.empty();
    if (candidate_.has_rivals && !is_listed)
      return fail("this host, {}, is not a SlurmctldHost", candidate_.name);
    // A standby must not learn of a missing key only when it is needed.
    if (candidate_.has_rivals) BH_TRY(Trust::load(membership));
    if (candidate_.has_rivals && !pause(rank * kHeadStart)) return fail("told to stop");
  }
  if (store_->kind() != StoreKind::kLocalFile && !has_served_ && !has_stood_by_)
    BH_TRY(await_beginning(membership));
  const Lease::Wait stand_by = [this](const std::string& holder) {
    has_stood_by_ = true;
    witness_->follow_leader();
    say_once(format("standing by while {} leads", holder));
    return pause(kLeaseBeat);
  };
  Candidate candidate = candidate_;
  candidate.vet = [&] { return check_nobody_serves(membership, candidate_.name, *store_); };
  BH_LET(std::shared_ptr<Lease> lease,
         Lease::take(*store_, candidate, may_wait_ || has_served_ ? stand_by : nullptr));
  may_wait_ = true;
  last_said_.clear();
  return lease;
}

// Only the primary can know that the cluster is still in a store of its own, so no backup begins
// one.
Result<> Candidacy::await_beginning(const Membership& membership) {
  const bool is_backup = candidate_.has_rivals && own_rank(membership) > 0;
  for (Result<> is_alone;; is_alone = check_nobody_serves(membership, candidate_.name, *store_)) {
    BH_LET(const bool begun, has_begun(*store_));
    BH_LET(const bool is_unfilled, has_fill_mark(*store_));
    if (begun && !is_unfilled) return {};
    if (!is_backup) {
      BH_TRY(check_nothing_is_left_behind(*store_, paths_, membership));
      if (!begun) BH_TRY(witness_->check({}));
      return clear_fill_mark(*store_);
    }
    BH_TRY(is_alone);
    say_once(format("waiting for {} to begin {}", membership.controllers[0].name, store_->name()));
    if (!pause(kLeaseBeat)) return fail("told to stop");
  }
}

bool Candidacy::outlive(const Error& error) {
  if (is_told_to_stop_ || !store_ || store_->kind() == StoreKind::kLocalFile) return false;
  if (error.system_code == kStoreLoss) return false;
  const bool may_pass = is_outage(error) || error.system_code == ENOSPC;
  if (!has_served_ && !has_stood_by_ && !(may_wait_ && may_pass)) return false;
  say_once("not leading: " + error.message);
  return pause(error.system_code == kHandedOver ? kHandOverTime : kLeaseBeat);
}

// A standby does not reconfigure: it reads the configuration when it takes over.
bool Candidacy::pause(std::chrono::milliseconds length) {
  const Instant until = SteadyClock::now() + length;
  pollfd watched{signal_queue_, POLLIN, 0};
  while (!is_told_to_stop_ && poll(&watched, 1, milliseconds_until(until)) != 0) {
    is_told_to_stop_ = take_daemon_order(signal_queue_) == DaemonOrder::kStop;
  }
  return !is_told_to_stop_;
}

void Candidacy::say_once(const std::string& text) {
  if (std::exchange(last_said_, text) != text) log_text(Severity::kWarning, text);
  announce_ready();
}

Result<> check_nothing_is_left_behind(const StoreAddress& blank, const StatePaths& paths,
                                      const Membership& membership) {
  std::vector<StoreAddress> others = {paths.database()};
  if (!membership.controllers.empty()) others.push_back(shared_store(membership));
  for (const StoreAddress& other : others) {
    if (exists(retired_name(other.text()))) {
      return fail(
          "{} is empty, and the cluster was copied to another store: name that one, or restore a "
          "backup of it, or delete {} and run 'bulkhead accept-loss' to start afresh",
          blank.name(), retired_name(other.text()));
    }
    if (other == blank || !exists(other.text())) continue;
    BH_LET(Database database, Database::open(other, false));
    BH_LET(const bool is_blank_too, is_blank(database));
    if (is_blank_too) continue;
    return fail(
        "{} is empty, and the cluster is in {}: bring it over with 'bulkhead copy-store --from "
        "{}', or move that file away and run 'bulkhead accept-loss' to start afresh",
        blank.name(), other.name(), other.name());
  }
  return {};
}

}  // namespace bulkhead::control::inline server
