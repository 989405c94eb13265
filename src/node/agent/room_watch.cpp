#include "node/agent/room_watch.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/text.h"
#include "io/log.h"

namespace bulkhead::node::inline agent {
namespace {

constexpr std::chrono::seconds kProbePause(1);
// Beyond what the job needed, so that the node does not come and go with every freed block.
constexpr uint64_t kSpareBytes = 512 << 10;

bool has_room(const NoRoom& lack) {
  const std::string path = format("{}/.bulkhead-probe-{}", lack.directory, random_text(8));
  const auto file = open_file(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
  if (!file) return false;
  unlink(path.c_str());
  return posix_fallocate(file->get(), 0, static_cast<off_t>(lack.bytes + kSpareBytes)) == 0;
}

}  // namespace

void RoomWatch::note(const NoRoom& lack) {
  // Again, since the node may have been drained for another reason and resumed.
  if (lack_) return on_change_();
  log_text(Severity::kError, lack.message);
  lack_ = lack;
  on_change_();
  if (!prober_) prober_.emplace(1);
  try_later();
}

void RoomWatch::try_later() {
  timer_.after(kProbePause, [this] {
    prober_->post([this, lack = *lack_] {
      loop_.post([this, is_over = has_room(lack)] {
        if (!is_over) return try_later();
        log(Severity::kInfo, "there is room in {} again", lack_->directory);
        lack_.reset();
        on_change_();
      });
    });
  });
}

}  // namespace bulkhead::node::inline agent
