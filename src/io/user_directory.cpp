#include "io/user_directory.h"

#include "base/users.h"

namespace bulkhead {
namespace {

constexpr std::chrono::seconds kLifetime(1);
constexpr std::chrono::minutes kRecent(2);

Identity look_up(uint32_t uid, uint32_t gid, bool with_group_names) {
  const auto user = find_user(uid);
  Identity identity{user ? user->name : std::to_string(uid),
                    user ? groups_of(user->name, gid) : std::vector{gid}};
  if (!with_group_names) return identity;
  for (const uint32_t group : identity.groups) {
    if (auto name = find_group_name(group)) identity.group_names.push_back(std::move(*name));
  }
  return identity;
}

}  // namespace

UserDirectory::UserDirectory(EventLoop& loop, bool with_group_names)
    : loop_(loop), with_group_names_(with_group_names) {}

void UserDirectory::find(uint32_t uid, uint32_t gid, Handler handler) {
  const Key key(uid, gid);
  Entry& entry = entries_[key];
  if (entry.waiting.empty() && SteadyClock::now() < entry.expiry) return handler(entry.identity);
  entry.waiting.push_back(std::move(handler));
  if (entry.waiting.size() > 1) return;
  workers_.post([this, key] {
    loop_.post([this, key, identity = look_up(key.first, key.second, with_group_names_)] {
      deliver(key, identity);
    });
  });
}

void UserDirectory::find_recent(uint32_t uid, uint32_t gid, Handler handler) {
  const Entry& entry = entries_[{uid, gid}];
  const Instant now = SteadyClock::now();
  if (entry.identity.name.empty() || now >= entry.expiry + kRecent)
    return find(uid, gid, std::move(handler));
  if (now >= entry.expiry && entry.waiting.empty()) find(uid, gid, [](const Identity&) {});
  handler(entry.identity);
}

void UserDirectory::deliver(Key key, const Identity& identity) {
  const Instant now = SteadyClock::now();
  const std::vector<Handler> waiting = std::move(entries_[key].waiting);
  std::erase_if(entries_, [&](const auto& item) {
    return item.second.waiting.empty() && item.second.expiry + kRecent <= now;
  });
  entries_[key] = {identity, now + kLifetime};
  for (const Handler& handler : waiting) handler(identity);
}

}  // namespace bulkhead
