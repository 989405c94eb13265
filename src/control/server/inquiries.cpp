#include "control/server/inquiries.h"

#include <utility>
#include <vector>

namespace bulkhead::control::inline server {
namespace {

// Each holds its nodes' answers in memory, and any user can ask.
constexpr size_t kMostOpenInquiries = 128;
// A command waits meanwhile, and is better served by the answers that have come.
constexpr std::chrono::seconds kInquiryPatience(5);

}  // namespace

// From the time, so that a late answer to an earlier leader is not taken for one to this.
Inquiries::Inquiries(EventLoop& loop)
    : loop_(loop), last_question_(std::chrono::system_clock::now().time_since_epoch().count()) {}

std::optional<uint64_t> Inquiries::open(Inquiry inquiry) {
  if (open_.size() >= kMostOpenInquiries) return std::nullopt;
  const uint64_t question = ++last_question_;
  Open& opened = open_[question] = {std::move(inquiry), std::make_unique<Timer>(loop_)};
  opened.deadline->after(kInquiryPatience, [this, question] { end(question); });
  return question;
}

void Inquiries::take(ConnectionId from, NodeAnswer& answer) {
  const auto found = open_.find(answer.question);
  if (found == open_.end()) return;
  Inquiry& inquiry = found->second.inquiry;
  if (inquiry.awaited.erase(from) == 0) return;
  inquiry.on_answer(answer);
  if (inquiry.awaited.empty()) end(found->first);
}

void Inquiries::lose(ConnectionId agent) {
  std::vector<uint64_t> over;
  for (auto& [question, each] : open_) {
    std::set<ConnectionId>& awaited = each.inquiry.awaited;
    if (awaited.erase(agent) != 0 && awaited.empty()) over.push_back(question);
  }
  for (const uint64_t question : over) end(question);
}

void Inquiries::end(uint64_t question) {
  if (const auto ended = open_.extract(question)) ended.mapped().inquiry.on_end();
}

}  // namespace bulkhead::control::inline server
