#include "io/address_book.h"

#include <system_error>
#include <thread>
#include <utility>

namespace bulkhead::inline io {
namespace {

constexpr std::chrono::seconds kAddressLifetime(10);

}  // namespace

AddressBook::AddressBook(EventLoop& loop, Endpoint endpoint)
    : loop_(loop), endpoint_(std::move(endpoint)) {
  if (Addresses numeric = resolve_endpoint(endpoint_, true)) *entry_ = {std::move(numeric), kNever};
}

AddressBook::Addresses AddressBook::find() {
  if (SteadyClock::now() < entry_->expiry) return entry_->addresses;
  try {
    std::thread([&loop = loop_, endpoint = endpoint_, entry = entry_] {
      loop.post([entry, found = resolve_endpoint(endpoint, false)] {
        if (found || !entry->addresses) entry->addresses = found;
        entry->expiry = entry->addresses ? SteadyClock::now() + kAddressLifetime : Instant();
      });
    }).detach();
    entry_->expiry = kNever;
  } catch (const std::system_error& error) {
    if (!entry_->addresses) return fail("cannot look up its address: {}", error.what());
  }
  return entry_->addresses;
}

}  // namespace bulkhead::inline io
