#include "control/store/lease.h"

#include "control/store/lease_driver.h"

namespace bulkhead::control::inline store {

Result<std::unique_ptr<Lease>> Lease::take(const StoreAddress& address, const Candidate& candidate,
                                           const Wait& wait) {
  if (address.kind() == StoreKind::kLocalFile) return nullptr;
  BH_LET(std::unique_ptr<LeaseDriver> driver, address.is_file()
                                                  ? open_file_lease(address, candidate)
                                                  : open_postgres_lease(address, candidate));
  for (;;) {
    const Instant asked = SteadyClock::now();
    BH_LET(const LeaseHolder found, driver->try_to_take());
    if (found.is_ours) {
      const bool lapses = candidate.has_rivals && !address.is_file();
      return std::unique_ptr<Lease>(new Lease(std::move(driver), found.epoch, lapses, asked));
    }
    if (wait) {
      if (!wait(found.holder)) return system_failure(ECANCELED, address.name());
    } else if (found.holder_is_alive) {
      return Failure(Error{format("{} is in use by {}", address.name(), found.holder), EBUSY});
    } else {
      std::this_thread::sleep_for(kLeaseBeat);
    }
  }
}

Lease::Lease(std::unique_ptr<LeaseDriver> driver, int64_t epoch, bool lapses, Instant taken)
    : driver_(std::move(driver)), epoch_(epoch), lapses_(lapses), renewed_(taken) {}

Lease::~Lease() { give_up(); }

void Lease::give_up() {
  if (!renewer_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    is_ending_ = true;
  }
  ending_.notify_one();
  renewer_.join();
  if (!loss_) driver_->release();
}

bool Lease::is_held() const {
  return !lapses_ || SteadyClock::now() < renewed_.load() + kLeaseTerm;
}

std::vector<std::string> Lease::standbys() const {
  const std::lock_guard lock(mutex_);
  return standbys_;
}

void Lease::on_loss(std::function<void(const Error&)> handler) {
  const std::lock_guard lock(mutex_);
  on_loss_ = std::move(handler);
  if (loss_ && on_loss_) on_loss_(*loss_);
}

void Lease::keep() {
  for (;;) {
    const Instant asked = SteadyClock::now();
    const bool is_stuck = lapses_ && asked > deadline_.load();
    Result<std::vector<std::string>> renewal =
        is_stuck ? fail("the controller has been stuck for too long") : driver_->renew();
    if (renewal) renewed_ = asked;
    const bool is_late = SteadyClock::now() > renewed_.load() + (lapses_ ? kLeaseTerm : kLoneTerm);
    std::unique_lock lock(mutex_);
    if (renewal) {
      standbys_ = std::move(*renewal);
    } else if (is_late || renewal.error().system_code == ESTALE) {
      loss_ = renewal.error();
      if (on_loss_) on_loss_(*loss_);
      return;
    }
    if (ending_.wait_for(lock, kLeaseBeat, [this] { return is_ending_; })) return;
  }
}

}  // namespace bulkhead::control::inline store
