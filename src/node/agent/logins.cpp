#include "node/agent/logins.h"

#include "base/text.h"
#include "wire/login_protocol.h"
#include "wire/spool_entry.h"
#include "wire/unix_socket.h"

namespace bulkhead::node::inline agent {
namespace {

constexpr size_t kMostLoginsAtOnce = 1024;
constexpr size_t kLongestLoginRequest = 64;

}  // namespace

Result<> Logins::listen(const StatePaths& paths, const std::string& node) {
  BH_LET(Fd socket, listen_at(paths.node_file(node, kLoginSocket), 0600));
  listener_.emplace(loop_, std::move(socket), [this](Fd module) { accept(std::move(module)); });
  return {};
}

void Logins::accept(Fd socket) {
  const auto peer = peer_of(socket.get());
  if (!peer || peer->uid != 0 || modules_.size() >= kMostLoginsAtOnce) return;
  auto owned = std::make_unique<Link>(loop_, std::move(socket), kLongestLoginRequest);
  Link* module = owned.get();
  modules_[module] = std::move(owned);
  module->start([this, module](Frame request) { serve(*module, std::move(request)); },
                [this, module] { modules_.erase(module); });
}

void Logins::serve(Link& module, Frame request) {
  const auto words = split_words(request.payload);
  const auto uid = words.empty() ? std::nullopt : parse_number<UserId>(words[0]);
  if (!uid || module.unsent_bytes() > 0) {
    modules_.erase(&module);
  } else if (words.size() == 1) {
    module.send(attempts_of(*uid));
  } else if (const auto attempt = parse_attempt_name(words[1])) {
    // If the keeper has gone, the module finds its socket closed.
    attempts_.send(*attempt, {AdoptFor{*uid}}, std::move(request.descriptors));
  }
}

// From the spool, which also knows the jobs that an earlier agent started.
std::string Logins::attempts_of(UserId uid) const {
  std::vector<std::string> names;
  for (const AttemptId attempt : attempts_.running()) {
    const SpoolEntry entry = read_spool_entry(attempts_.path_of(attempt));
    if (entry.locked && !entry.exit_record && entry.footprint && entry.footprint->owner == uid)
      names.insert(names.begin(), attempt_name(attempt));
  }
  return join(names, " ");
}

}  // namespace bulkhead::node::inline agent
