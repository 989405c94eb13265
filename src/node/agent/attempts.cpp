#include "node/agent/attempts.h"

#include <unistd.h>

#include <csignal>

#include "base/files.h"
#include "base/overloaded.h"
#include "io/log.h"
#include "node/agent/lost_keeper.h"
#include "wire/codec.h"

namespace bulkhead::node::inline agent {
namespace {

constexpr std::chrono::milliseconds kInspectionInterval(100);
constexpr size_t kMostHeldMessages = 100'000;
constexpr size_t kMostOpenQuestions = 128;
constexpr uint32_t kMostFailedStarts = 4;
constexpr uint32_t kRousingSeconds = 6;
constexpr uint32_t kLongestSilenceSeconds = 60;

}  // namespace

std::string Attempts::path_of(AttemptId attempt) const {
  return format("{}/{}", spool_, attempt_name(attempt));
}

void Attempts::recover() {
  for (const std::string& name : list_directory(spool_)) {
    const auto attempt = parse_attempt_name(name);
    if (!attempt) continue;
    entries_[*attempt].is_spooled = true;
    keepers_.expect(*attempt);
    inspect(*attempt);
  }
}

void Attempts::accept_keeper(Fd socket) {
  auto owned = std::make_unique<Link>(loop_, std::move(socket));
  Link* link = owned.get();
  strangers_[link] = std::move(owned);
  const auto greet = [this, link](const Frame& frame) {
    std::unique_ptr<Link> known = std::move(strangers_.extract(link).mapped());
    const auto message = decode<FromKeeper>(frame.payload);
    const auto* hello = message ? std::get_if<KeeperHello>(&message->body) : nullptr;
    if (hello == nullptr) return;
    // One that is not in the spool has been acknowledged, and stays for unkillable processes.
    const auto [entry, is_new] = entries_.try_emplace(hello->attempt);
    entry->second.is_acknowledged |= is_new;
    connect(hello->attempt, std::move(known));
  };
  link->start(greet, [this, link] { strangers_.erase(link); });
}

void Attempts::connect(AttemptId attempt, std::unique_ptr<Link> link) {
  Entry& entry = entries_.at(attempt);
  entry.link = std::move(link);
  entry.link->start([this, attempt](const Frame& frame) { hear(attempt, frame); },
                    [this, attempt] {
                      Entry& left = entries_.at(attempt);
                      left.link.reset();
                      if (std::exchange(left.lingering, std::nullopt)) hooks_.on_withheld_change();
                      inspect(attempt);
                      hooks_.on_keeper_done(attempt);
                    });
  for (Frame& frame : std::exchange(entry.held, {}))
    entry.link->send(frame.payload, std::move(frame.descriptors));
}

void Attempts::start(AttemptId attempt, KeeperPool& pool,
                     const std::function<KeeperStart()>& message) {
  const auto found = entries_.find(attempt);
  if (found == entries_.end() || found->second.exit_record || found->second.is_spooled) return;
  const auto hand_over = [&]() -> Result<> {
    std::vector<Fd> spool_entry;
    BH_LET(spool_entry.emplace_back(), create_spool_entry(path_of(attempt)));
    BH_LET(std::unique_ptr<Link> keeper, pool.take());
    found->second.is_spooled = true;
    keepers_.expect(attempt);
    keeper->send(encode(ToKeeper{message()}), std::move(spool_entry));
    connect(attempt, std::move(keeper));
    return {};
  };
  const Result<> started = hand_over();
  if (started) return;
  if (!is_disk_fault(started.error())) return forget(attempt, started.error().message);
  const NoRoom lack = no_room_in(spool_, 0, started.error());
  hooks_.on_no_room(lack);
  refuse_launch(attempt, lack.message);
}

void Attempts::hear(AttemptId attempt, const Frame& frame) {
  auto message = decode<FromKeeper>(frame.payload);
  if (!message) return;
  keepers_.renew(attempt);
  Entry& entry = entries_.at(attempt);
  std::visit(Overloaded{
                 [](KeeperHello&) {},
                 [&](UseSample& sample) { samples_.take(sample); },
                 [&](NodeAnswer& answer) {
                   if (entry.questions.erase(answer.question) != 0)
                     hooks_.report(std::move(answer));
                 },
                 [&](KeeperIdle&) {
                   hooks_.on_idle_keeper(std::move(entry.link));
                   inspect(attempt);
                   hooks_.on_keeper_done(attempt);
                 },
                 [&](ClientReply& reply) { hooks_.reply(reply); },
                 [&](StepEnded& step) { hooks_.report(entry.ended_steps[step.step] = step); },
                 [&](AttemptEnded& record) { finish(std::move(record)); },
                 [&](NoRoom& lack) { hooks_.on_no_room(lack); },
                 [&](Evict& evict) { send(evict.attempt, {evict}); },
                 [&](Lingering& lingering) {
                   entry.lingering = std::move(lingering.held);
                   hooks_.on_withheld_change();
                 },
             },
             message->body);
}

void Attempts::finish(AttemptEnded record) {
  const AttemptId attempt = record.attempt;
  Entry& entry = entries_[attempt];
  if (entry.is_acknowledged) {
    if (entry.link) entry.link->send(encode(ToKeeper{Order{attempt, Acknowledge{}}}));
    return;
  }
  if (entry.exit_record) return;
  entry.held.clear();
  keepers_.drop(attempt);
  failed_starts_.erase(attempt);
  for (const uint64_t question : std::exchange(entry.questions, {}))
    hooks_.report(NodeAnswer{question, record.timeline.value_or(UseTimeline())});
  hooks_.report(entry.exit_record.emplace(std::move(record)));
  hooks_.on_end(attempt);
}

void Attempts::obey(const Order& order) {
  const auto found = entries_.find(order.attempt);
  if (const auto* done = std::get_if<Acknowledge>(&order.body)) {
    if (found != entries_.end()) acknowledge(order.attempt, found->second, *done);
    return;
  }
  const auto* end = std::get_if<EndAttempt>(&order.body);
  if (end != nullptr && (found == entries_.end() || !found->second.is_spooled))
    return finish_unstarted(order.attempt, end->outcome);
  if (!send(order.attempt, {order}) || end == nullptr) return;
  if (!std::exchange(found->second.was_told_to_end, true)) keepers_.renew(order.attempt);
}

void Attempts::acknowledge(AttemptId attempt, Entry& entry, const Acknowledge& order) {
  if (entry.link) entry.link->send(encode(ToKeeper{Order{attempt, order}}));
  if (order.step) {
    entry.ended_steps.erase(*order.step);
  } else if (entry.exit_record) {
    unlink(path_of(attempt).c_str());
    entry.is_acknowledged = true;
    if (!entry.link) entries_.erase(attempt);
  }
}

bool Attempts::send(AttemptId attempt, const ToKeeper& message, std::vector<Fd> descriptors) {
  const auto found = entries_.find(attempt);
  if (found == entries_.end()) return false;
  Entry& entry = found->second;
  if (entry.exit_record || entry.is_acknowledged || entry.held.size() >= kMostHeldMessages)
    return false;
  if (entry.link) {
    entry.link->send(encode(message), std::move(descriptors));
  } else {
    entry.held.push_back({encode(message), std::move(descriptors)});
  }
  return true;
}

void Attempts::ask_for_timeline(uint64_t question, const ReadTimeline& request) {
  const auto found = entries_.find({request.job, request.attempt});
  if (found == entries_.end()) return hooks_.report(NodeAnswer{question, UseTimeline()});
  Entry& entry = found->second;
  if (entry.exit_record)
    return hooks_.report(NodeAnswer{question, entry.exit_record->timeline.value_or(UseTimeline())});
  if (entry.questions.size() >= kMostOpenQuestions ||
      !send(found->first, {NodeQuestion{question, request}})) {
    return hooks_.report(NodeAnswer{question, Refusal{.message = "The keeper does not answer"}});
  }
  entry.questions.insert(question);
}

// Finds out what has become of an attempt whose keeper is not connected.
void Attempts::inspect(AttemptId attempt) {
  Entry& entry = entries_.at(attempt);
  if (entry.is_acknowledged) {
    entries_.erase(attempt);
    return;
  }
  if (entry.exit_record || entry.is_being_cleared) return;
  SpoolEntry spooled = read_spool_entry(path_of(attempt));
  if (spooled.locked) return inspect_later();
  if (spooled.exit_record) return finish(std::move(*spooled.exit_record));
  if (!spooled.footprint) return forget(attempt, "its keeper ended before it had begun");
  entry.is_being_cleared = true;
  log(Severity::kWarning, "the keeper of job {} was lost; clearing up after it", attempt.job);
  cleaners_.post([this, attempt, spooled = std::move(spooled)] {
    loop_.post([this, record = clear_after_lost_keeper(attempt, spooled)] { finish(record); });
  });
}

void Attempts::inspect_later() {
  if (std::exchange(inspection_is_due_, true)) return;
  inspection_.after(kInspectionInterval, [this] {
    inspection_is_due_ = false;
    for (const AttemptId attempt : running()) {
      const Entry& entry = entries_.at(attempt);
      if (entry.is_spooled && !entry.link) inspect(attempt);
    }
  });
}

void Attempts::refuse_launch(AttemptId attempt, std::string why) {
  const auto found = entries_.find(attempt);
  if (found == entries_.end() || found->second.is_spooled) return;
  finish_unstarted(attempt, {JobState::kNodeFail, 1, 0, Cause::kLaunchFailure, std::move(why)});
}

void Attempts::finish_unstarted(AttemptId attempt, Outcome outcome) {
  finish({.attempt = attempt,
          .end_time = unix_now(),
          .outcome = std::move(outcome),
          .duration = Duration(),
          .never_began = true});
}

// Nothing was started, so the launch may come again, a few times.
void Attempts::forget(AttemptId attempt, const std::string& why) {
  log(Severity::kError, "cannot start job {}: {}", attempt.job, why);
  unlink(path_of(attempt).c_str());
  entries_.at(attempt).is_spooled = false;
  keepers_.drop(attempt);
  if (++failed_starts_[attempt] == kMostFailedStarts) return refuse_launch(attempt, why);
  entries_.erase(attempt);
  hooks_.on_end(attempt);
  hooks_.on_forgotten();
}

// A working keeper sends a sample every few seconds. Its spawner continues one that is stopped, but
// the spawner may be gone, and a keeper may be frozen or traced.
void Attempts::rouse_keeper(AttemptId attempt, uint32_t silent_seconds) {
  if (silent_seconds % kRousingSeconds != 0) return;
  const SpoolEntry spooled = read_spool_entry(path_of(attempt));
  if (!spooled.locked || !spooled.footprint || spooled.footprint->keeper_pid <= 0) return;
  const bool is_hopeless =
      entries_.at(attempt).was_told_to_end && silent_seconds >= kLongestSilenceSeconds;
  if (is_hopeless)
    log(Severity::kError, "killing the keeper of job {}, which is stuck", attempt.job);
  kill(spooled.footprint->keeper_pid, is_hopeless ? SIGKILL : SIGCONT);
}

void Attempts::repeat_reports() {
  for (const auto& [attempt, entry] : entries_) {
    if (entry.is_acknowledged) continue;
    for (const auto& [id, step] : entry.ended_steps) hooks_.report(step);
    if (entry.exit_record) hooks_.report(*entry.exit_record);
  }
}

std::vector<AttemptId> Attempts::known() const {
  std::vector<AttemptId> attempts;
  for (const auto& [attempt, entry] : entries_) {
    if (!entry.is_acknowledged) attempts.push_back(attempt);
  }
  return attempts;
}

std::vector<AttemptId> Attempts::running() const {
  std::vector<AttemptId> attempts = known();
  std::erase_if(attempts, [&](AttemptId id) { return entries_.at(id).exit_record.has_value(); });
  return attempts;
}

NodeShare Attempts::withheld() const {
  NodeShare all;
  for (const auto& [attempt, entry] : entries_) {
    if (!entry.lingering) continue;
    const NodeShare& held = *entry.lingering;
    all.memory_mb += held.memory_mb;
    all.cpus.insert(all.cpus.end(), held.cpus.begin(), held.cpus.end());
    all.gres.insert(all.gres.end(), held.gres.begin(), held.gres.end());
    all.gpus.insert(all.gpus.end(), held.gpus.begin(), held.gpus.end());
  }
  return all;
}

}  // namespace bulkhead::node::inline agent
