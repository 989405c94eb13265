#include "tunnel/forwarding/incoming_tunnels.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>

#include "base/files.h"
#include "wire/codec.h"
#include "wire/spool_entry.h"
#include "wire/unix_socket.h"

namespace bulkhead::tunnel::inline forwarding {
namespace {

constexpr size_t kMostTunnelsPerUser = 1024;
// For a launch that is still on its way, or an administrator's look at another's job.
constexpr size_t kMostTunnelsWithoutJob = 8;
constexpr size_t kLongestTunnelId = 32;                  // it becomes part of a socket's name
constexpr uint32_t kLongestPatienceSeconds = 24 * 3600;  // also where silence has no limit
constexpr std::chrono::seconds kGuestPatience(60);       // for an agent that is not put through

bool is_tunnel_id(const std::string& id) {
  return !id.empty() && id.size() <= kLongestTunnelId &&
         std::ranges::all_of(id, [](unsigned char c) { return std::isalnum(c) != 0; });
}

bool nobody_listens(const Error& error) {
  return error.system_code == ENOENT || error.system_code == ECONNREFUSED;
}

bool owns_an_attempt(UserId uid, const std::string& spool) {
  return std::ranges::any_of(list_directory(spool), [&](const std::string& name) {
    if (!parse_attempt_name(name)) return false;
    const SpoolEntry entry = read_spool_entry(format("{}/{}", spool, name));
    return !entry.exit_record && entry.footprint && entry.footprint->owner == uid;
  });
}

}  // namespace

Result<> IncomingTunnels::start(bool reaches_other_hosts) {
  const std::string marker = paths_.file(kNetworkMarker);
  if (!reaches_other_hosts) {
    unlink(marker.c_str());
    return {};
  }
  BH_TRY(open_file(marker, O_WRONLY | O_CREAT, 0644));
  BH_TRY(make_directories(directory(), 0700));
  // A reboot leaves these, and they would count against their users.
  for (const std::string& name : list_directory(directory())) {
    const std::string path = format("{}/{}", directory(), name);
    if (const auto node_end = connect_to(path); !node_end && nobody_listens(node_end.error()))
      unlink(path.c_str());
  }
  return {};
}

void IncomingTunnels::configure(Spawn spawn, const NodeLife& life) {
  spawn_ = std::move(spawn);
  patience_seconds_ = life.silence_seconds != 0 ? life.silence_seconds : kLongestPatienceSeconds;
}

void IncomingTunnels::accept(std::unique_ptr<Link> agent) {
  const auto guest = guests_.emplace(guests_.end(), loop_, std::move(agent));
  const Callback dismiss = [this, guest] { guests_.erase(guest); };
  guest->agent->start([this, guest](const Frame& frame) { greet(guest, frame); }, dismiss);
  guest->deadline.after(kGuestPatience, dismiss);
}

void IncomingTunnels::greet(std::list<Guest>::iterator guest, const Frame& frame) {
  const Callback dismiss = [this, guest] { guests_.erase(guest); };
  const auto tunnel = decode<TunnelFor>(frame.payload);
  if (!tunnel) return dismiss();
  auto socket = reach_node_end(*tunnel, guest->agent->peer_address());
  if (!socket) {
    guest->agent->send(encode(TunnelMessage{std::move(socket.error())}));
    // The farewell shows that the refusal has arrived.
    const auto hear = [dismiss](const Frame& next) {
      if (!next.payload.empty()) dismiss();
    };
    return guest->agent->start(hear, dismiss);
  }
  guest->deadline.cancel();
  guest->node_end = std::make_unique<Link>(loop_, std::move(*socket));
  guest->forwarder.emplace(loop_, Forwarder::Side::kNode, *guest->node_end, *guest->agent,
                           tunnel->request, dismiss);
}

Decision<Fd> IncomingTunnels::reach_node_end(const TunnelFor& tunnel, const std::string& address) {
  // The other agent may have dialled an address that has just changed.
  if (tunnel.node != node_)
    return refuse(format("node {} answers at its address", node_), "", RefusalKind::kUnavailable);
  if (!is_tunnel_id(tunnel.request.id)) return refuse("The agent cannot read this request");
  // With the user in its name, nobody can take over another's tunnel.
  const std::string path = format("{}/{}-{}", directory(), tunnel.uid, tunnel.request.id);
  auto node_end = connect_to(path);
  if (!node_end && nobody_listens(node_end.error())) {
    unlink(path.c_str());
    if (!tunnel.request.is_new) {
      return refuse("it has restarted, or has given up waiting for this host", "",
                    RefusalKind::kInterrupted);
    }
    node_end = start_node_end(tunnel, path, address);
  }
  if (!node_end) return refuse(node_end.error().message, "", RefusalKind::kUnavailable);
  return std::move(*node_end);
}

Result<Fd> IncomingTunnels::start_node_end(const TunnelFor& tunnel, const std::string& path,
                                           const std::string& address) {
  if (!spawn_) return fail("its agent has yet to hear from the controller");
  const std::string prefix = format("{}-", tunnel.uid);
  const auto is_users = [&](const std::string& name) { return name.starts_with(prefix); };
  const size_t held = std::ranges::count_if(list_directory(directory()), is_users);
  if (held >= kMostTunnelsPerUser)
    return fail("{} of your commands on other hosts use it already", held);
  if (held >= kMostTunnelsWithoutJob && !owns_an_attempt(tunnel.uid, paths_.spool(node_)))
    return fail("you have no job there, and {} of your commands use it already", held);
  const uint32_t asked = std::min(tunnel.request.patience_seconds, kLongestPatienceSeconds);
  BH_LET(Fd listener, listen_at(path, 0600));
  BH_LET(Fd node_end, connect_to(path));
  BH_TRY(spawn_(
      {tunnel.uid, paths_.root, node_, path, address, asked != 0 ? asked : patience_seconds_},
      std::move(listener)));
  return node_end;
}

}  // namespace bulkhead::tunnel::inline forwarding
