// Knows that a disk has taken no file for a job, and tries it until it does again.
#pragma once

#include <optional>
#include <string>

#include "io/event_loop.h"
#include "wire/keeper_messages.h"

namespace bulkhead::node::inline agent {

class RoomWatch {
 public:
  RoomWatch(EventLoop& loop, Callback on_change)
      : loop_(loop), on_change_(std::move(on_change)), timer_(loop) {}

  void note(const NoRoom& lack);
  // Empty while jobs can start.
  std::string fault() const { return lack_ ? lack_->message : ""; }

 private:
  void try_later();

  EventLoop& loop_;
  Callback on_change_;
  std::optional<NoRoom> lack_;
  Timer timer_;
  std::optional<Workers> prober_;  // a failing disk may hang
};

}  // namespace bulkhead::node::inline agent
