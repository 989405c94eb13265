#include "node/keeper/spool_notes.h"

#include <unistd.h>

#include "wire/channel.h"
#include "wire/codec.h"

namespace bulkhead::node::inline keeper {
namespace {

// A job may run millions of steps.
constexpr off_t kMostBytesOfSteps = 256 << 10;

}  // namespace

Result<> SpoolNotes::note(const SpoolRecord& record) {
  if (!entry_) return {};
  const std::string bytes = framed(encode(record));
  Result<> written = write_all(entry_.get(), bytes);
  if (written) {
    lasting_size_ = size_ += static_cast<off_t>(bytes.size());
  } else if (ftruncate(entry_.get(), size_) != 0) {
    // Half a note would hide all later ones.
    return fail_errno("cannot mend the job's spool entry");
  }
  return written;
}

void SpoolNotes::note_step(const StepEnded& step, bool is_only_one) {
  if (is_only_one && size_ - lasting_size_ > kMostBytesOfSteps &&
      ftruncate(entry_.get(), lasting_size_) == 0) {
    size_ = lasting_size_;
  }
  const off_t lasting = lasting_size_;
  (void)note({step});
  lasting_size_ = lasting;
}

}  // namespace bulkhead::node::inline keeper
