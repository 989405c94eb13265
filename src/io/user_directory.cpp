#include "io/user_directory.h"

#include <mutex>
#include <system_error>
#include <thread>

#include "base/users.h"

namespace bulkhead::inline io {
namespace {

constexpr std::chrono::seconds kLifetime(1);
constexpr std::chrono::minutes kRecent(2);
constexpr std::chrono::hours kRemembered(24);
constexpr std::chrono::seconds kStalledAfter(2);
constexpr std::chrono::milliseconds kThreadRetryPause(100);
// Threads. A stalled look-up holds one, and cannot be cancelled; beyond these, users wait in line.
constexpr size_t kMostLookUps = 4096;

// The name may be in a local file, while the list of groups always asks every source.
Identity look_up(uint32_t uid, uint32_t gid, bool with_group_names,
                 const std::function<void(const std::string&)>& on_name) {
  const auto user = find_user(uid);
  if (user) on_name(user->name);
  Identity identity{user ? user->name : std::to_string(uid),
                    user ? groups_of(user->name, gid) : std::vector{gid}};
  if (!with_group_names) return identity;
  for (const uint32_t group : identity.groups) {
    if (auto name = find_group_name(group)) identity.group_names.push_back(std::move(*name));
  }
  return identity;
}

}  // namespace

// A thread's way back to the directory, which it may outlive.
struct UserDirectory::Mailbox : std::enable_shared_from_this<Mailbox> {
  void post(std::function<void(UserDirectory&)> work) {
    const std::lock_guard lock(mutex);
    if (owner == nullptr) return;
    owner->loop_.post([self = shared_from_this(), work = std::move(work)] {
      if (self->owner != nullptr) work(*self->owner);
    });
  }

  std::mutex mutex;
  UserDirectory* owner = nullptr;
};

UserDirectory::UserDirectory(EventLoop& loop, bool with_group_names)
    : loop_(loop),
      with_group_names_(with_group_names),
      thread_retry_(loop),
      mailbox_(std::make_shared<Mailbox>()) {
  mailbox_->owner = this;
}

UserDirectory::~UserDirectory() {
  const std::lock_guard lock(mailbox_->mutex);
  mailbox_->owner = nullptr;
}

void UserDirectory::find(uint32_t uid, uint32_t gid, Handler handler) {
  Entry& entry = entries_[{uid, gid}];
  if (entry.waiting.empty() && entry.fetched && SteadyClock::now() < *entry.fetched + kLifetime)
    return handler(entry.identity);
  entry.waiting.push_back(std::move(handler));
  fetch({uid, gid}, entry);
}

void UserDirectory::find_recent(uint32_t uid, uint32_t gid, Handler handler) {
  Entry& entry = entries_[{uid, gid}];
  const auto age = entry.fetched ? SteadyClock::now() - *entry.fetched : kRemembered;
  if (age >= kLifetime) fetch({uid, gid}, entry);
  if (age < kRecent || entry.is_stalled) return handler(entry.identity);
  entry.impatient.push_back(std::move(handler));
}

void UserDirectory::fetch(Key key, Entry& entry) {
  if (std::exchange(entry.is_being_fetched, true)) return;
  if (entry.identity.name.empty()) entry.identity = {std::to_string(key.first), {key.second}};
  entry.stall.emplace(loop_).after(kStalledAfter, [this, key] { note_stall(key); });
  without_thread_.push_back(key);
  start_threads();
}

void UserDirectory::start_threads() {
  for (; !without_thread_.empty() && threads_ < kMostLookUps; ++threads_) {
    const Key key = without_thread_.front();
    const auto work = [mailbox = mailbox_, key, with_names = with_group_names_] {
      const Identity identity = look_up(key.first, key.second, with_names, [&](const auto& name) {
        mailbox->post(
            [key, name](UserDirectory& self) { self.entries_[key].identity.name = name; });
      });
      mailbox->post([key, identity](UserDirectory& self) { self.deliver(key, identity); });
    };
    try {
      std::thread(work).detach();
    } catch (const std::system_error&) {
      return thread_retry_.after(kThreadRetryPause, [this] { start_threads(); });
    }
    without_thread_.pop_front();
  }
}

void UserDirectory::note_stall(Key key) {
  Entry& entry = entries_.at(key);
  entry.is_stalled = true;
  for (const Handler& handler : std::exchange(entry.impatient, {})) handler(entry.identity);
}

void UserDirectory::deliver(Key key, const Identity& identity) {
  --threads_;
  start_threads();
  const Instant now = SteadyClock::now();
  std::erase_if(entries_, [&](const auto& item) {
    const Entry& other = item.second;
    return !other.is_being_fetched && other.fetched.value_or(now) + kRemembered <= now;
  });
  Entry& entry = entries_.at(key);
  entry.identity = identity;
  entry.fetched = now;
  entry.is_being_fetched = entry.is_stalled = false;
  entry.stall.reset();
  const std::vector<Handler> impatient = std::exchange(entry.impatient, {});
  for (const Handler& handler : std::exchange(entry.waiting, {})) handler(identity);
  for (const Handler& handler : impatient) handler(identity);
}

}  // namespace bulkhead::inline io
