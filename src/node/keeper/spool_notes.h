// What a keeper writes into its job's spool entry, so that it is known if the keeper is killed.
#pragma once

#include <sys/types.h>

#include <utility>

#include "base/fd.h"
#include "wire/keeper_messages.h"

namespace bulkhead::node::inline keeper {

class SpoolNotes {
 public:
  // `bulkhead run` has no entry, and notes nothing.
  explicit SpoolNotes(Fd entry) : entry_(std::move(entry)) {}

  Result<> note(const SpoolRecord& record);
  // `is_only_one`: the controller has all earlier steps, so their notes can go.
  void note_step(const StepEnded& step, bool is_only_one);

 private:
  Fd entry_;
  off_t size_ = 0;
  off_t lasting_size_ = 0;  // only notes of steps follow this
};

}  // namespace bulkhead::node::inline keeper
