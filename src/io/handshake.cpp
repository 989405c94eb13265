#include "io/handshake.h"

#include <poll.h>

#include "base/text.h"
#include "io/tcp.h"
#include "wire/protocol_version.h"

namespace bulkhead::inline io {
namespace {

constexpr size_t kLargestGreeting = 2048;
constexpr std::string_view kRefused = "refused ";
constexpr uint32_t kTlsTurns = 2;  // a peer that sends in smaller pieces gains no time by it
// A caller may also have had to queue, with all the other agents of a controller that has started.
constexpr int kCallersPatienceFactor = 3;

bool has_event(int socket, int16_t event) {
  pollfd watched{socket, event, 0};
  return poll(&watched, 1, 0) > 0;
}

}  // namespace

Handshake::Handshake(Network& network, Fd socket, TlsRole role, Network::Handler on_done)
    : network_(network),
      role_(role),
      on_done_(std::move(on_done)),
      transport_(
          std::make_unique<TlsTransport>(*network.tls_, std::move(socket), role, kLargestGreeting)),
      deadline_(network.loop_) {
  tune_connection(transport_->fd());
  watch_.emplace(network.loop_, transport_->fd());
  const auto patience = network.patience_ * (role == TlsRole::kCaller ? kCallersPatienceFactor : 1);
  deadline_.after(patience, [this, patience] {
    give_up({format("no answer within {} seconds", patience.count()), ETIMEDOUT});
  });
  if (role == TlsRole::kCaller) {
    watch_->when_writable([this] { advance_tls(); });
  } else {
    watch_->when_readable([this] { advance_tls(); });
  }
}

bool Handshake::has_been_kept_waiting(std::chrono::seconds time) const {
  return SteadyClock::now() - time >= peers_turn_began_ && !has_event(transport_->fd(), POLLIN);
}

void Handshake::advance_tls() {
  // No key exchange is spent on a caller that has given up.
  if (role_ == TlsRole::kListener && has_event(transport_->fd(), POLLRDHUP)) {
    return give_up({"the connection closed during the TLS handshake"});
  }
  const auto progress = transport_->shake_hands();
  if (++turns_ <= kTlsTurns) peers_turn_began_ = SteadyClock::now();
  if (!progress) return give_up(progress.error());
  if (*progress == TlsTransport::Progress::kWantsInput) {
    watch_->when_readable([this] { advance_tls(); });
  } else if (*progress == TlsTransport::Progress::kWantsRoom) {
    watch_->when_writable([this] { advance_tls(); });
  } else if (role_ == TlsRole::kCaller) {
    greet();
  } else {
    await_greeting();
  }
}

void Handshake::greet() {
  const auto send = [this](const Result<std::string>& credential) {
    if (!credential) return give_up(credential.error());
    if (!say(format("bulkhead {} {} {}", kOldestProtocolVersion, kProtocolVersion, *credential))) {
      return give_up({"the connection closed during the greeting"});
    }
    return role_ == TlsRole::kCaller ? await_greeting() : succeed();
  };
  if (!network_.trust_.uses_munge()) return send("");
  ask_munge([&trust = network_.trust_,
             binding = transport_->binding(role_)] { return trust.prove(binding); },
            send);
}

void Handshake::await_greeting() {
  watch_->when_readable([this] {
    const bool is_open = transport_->fill();
    if (const auto frame = transport_->take()) return judge(frame->payload);
    return is_open ? await_greeting() : give_up({"it sent no greeting"});
  });
}

void Handshake::judge(const std::string& greeting) {
  peers_turn_began_ = kNever;
  if (role_ == TlsRole::kCaller && greeting.starts_with(kRefused)) {
    return give_up({"it refuses this host: " + greeting.substr(kRefused.size())});
  }
  const std::vector<std::string_view> words = split_words(greeting);
  const bool is_greeting = words.size() >= 3 && words[0] == "bulkhead";
  const auto oldest = is_greeting ? parse_number<uint32_t>(words[1]) : std::nullopt;
  const auto newest = is_greeting ? parse_number<uint32_t>(words[2]) : std::nullopt;
  if (!oldest || !newest) return conclude(fail("the greeting cannot be read"));
  if (*oldest > kProtocolVersion || *newest < kOldestProtocolVersion) {
    return conclude(
        fail("protocol versions {} to {} and {} to {} have none in common; upgrade the older host",
             *oldest, *newest, kOldestProtocolVersion, kProtocolVersion));
  }
  if (!network_.trust_.uses_munge()) return conclude({});
  const std::string binding =
      transport_->binding(role_ == TlsRole::kCaller ? TlsRole::kListener : TlsRole::kCaller);
  if (words.size() < 4 || binding.empty()) return conclude(fail("no MUNGE credential came"));
  ask_munge(
      [&trust = network_.trust_, binding,
       credential = std::string(words[3])]() -> Result<std::string> {
        BH_TRY(trust.verify(credential, binding));
        return "";
      },
      [this](const Result<std::string>& verdict) {
        conclude(verdict ? Result<>() : Failure(verdict.error()));
      });
}

void Handshake::conclude(const Result<>& verdict) {
  if (verdict) return role_ == TlsRole::kCaller ? succeed() : greet();
  if (role_ == TlsRole::kListener) say(std::string(kRefused) + verdict.error().message);
  give_up(verdict.error());
}

void Handshake::ask_munge(std::function<Result<std::string>()> question,
                          std::function<void(const Result<std::string>&)> then) {
  network_.munge_workers_->post([&loop = network_.loop_, alive = std::weak_ptr(alive_),
                                 question = std::move(question), then = std::move(then)] {
    if (alive.expired()) return;
    loop.post([alive, then, answer = question()] {
      if (!alive.expired()) then(answer);
    });
  });
}

// A new socket has room for one short line.
bool Handshake::say(const std::string& line) {
  transport_->queue(line, {});
  return transport_->flush() && transport_->unsent_bytes() == 0;
}

void Handshake::succeed() {
  watch_.reset();
  deadline_.cancel();
  transport_->set_largest_frame(kLargestFrame);
  const Network::Handler on_done = std::move(on_done_);
  on_done(std::make_unique<Link>(network_.loop_, std::move(transport_)));
}

void Handshake::give_up(Error error) {
  watch_.reset();
  deadline_.cancel();
  alive_.reset();
  transport_.reset();
  const Network::Handler on_done = std::move(on_done_);
  on_done(Failure(std::move(error)));
}

}  // namespace bulkhead::inline io
