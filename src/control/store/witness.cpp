#include "control/store/witness.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/files.h"
#include "base/text.h"

namespace bulkhead::control::inline store {
namespace {

constexpr size_t kLargestWitness = 200;
constexpr std::chrono::seconds kStandbysPatience(1);

// Always of one length, so that it takes no new room on a full disk. The sum shows a torn read.
std::string note_text(const Stamp& stamp) {
  const uint64_t sum = static_cast<uint64_t>(stamp.origin) + stamp.accepted_at + stamp.commits;
  return format("{:20} {:20} {:20} {:10} {:20}\n", stamp.origin, stamp.accepted_at, stamp.commits,
                stamp.highest_job, sum + stamp.highest_job);
}

// Without an origin if there is no sound note.
Stamp read_note(const std::string& path) {
  const std::string text = read_file(path, kLargestWitness).value_or("");
  const std::vector<std::string_view> words = split_words(text);
  if (words.size() < 4) return {};
  const auto number = [&](size_t at) { return parse_number<int64_t>(words[at]).value_or(0); };
  const Stamp stamp{.origin = number(0),
                    .accepted_at = number(1),
                    .commits = number(2),
                    .highest_job = static_cast<JobId>(number(3))};
  return text.starts_with(note_text(stamp)) ? stamp : Stamp();
}

std::string describe_loss(const Stamp& found, const Stamp& noted) {
  if (found.highest_job == 0 && found.origin != noted.origin) return "is missing or empty";
  if (found.origin != noted.origin) return "is not the store that this cluster had";
  if (found.accepted_at != noted.accepted_at)
    return "is from before the last restore or accepted loss";
  const int64_t missing = noted.commits - found.commits;
  return format("lacks its last {} commit{}", missing, missing == 1 ? "" : "s");
}

Error loss_of(const StoreAddress& store, const std::string& finding) {
  return {
      format("{} {}. Bring the store back{}; or {}; or run 'bulkhead accept-loss' to go on with "
             "it as it is, which starts afresh if it is empty",
             store.name(), finding, store.is_file() ? ", with its -wal file" : "", kRestoreAdvice),
      kStoreLoss};
}

}  // namespace

Witness::Witness(const std::string& state_directory, StoreAddress store)
    : store_(std::move(store)), paths_{state_directory + "/witness"} {
  if (store_.kind() == StoreKind::kSharedFile)
    paths_.push_back(parent_of(store_.text()) + "/witness");
  files_.resize(paths_.size());
}

std::vector<Stamp> Witness::notes() const {
  std::vector<Stamp> found;
  for (const std::string& path : paths_) {
    if (const Stamp noted = read_note(path); noted.origin != 0) found.push_back(noted);
  }
  return found;
}

Result<> Witness::check(const Stamp& found) const {
  for (const Stamp& noted : notes()) {
    if (found.follows(noted)) continue;
    const std::string jobs = noted.highest_job > found.highest_job
                                 ? format(", and the cluster had got to job {}", noted.highest_job)
                                 : "";
    return Failure(loss_of(store_, describe_loss(found, noted) + jobs));
  }
  return {};
}

// A failure leaves the note behind the store, and the next one tries again.
void Witness::write(size_t index, const Stamp& stamp) {
  Fd& file = files_[index];
  const bool is_first = !file;
  if (is_first) file = open_file(paths_[index], O_WRONLY | O_CREAT).value_or(Fd());
  const std::string text = note_text(stamp);
  if (pwrite(file.get(), text.data(), text.size(), 0) < 0) return file.reset();
  if (is_first) fdatasync(file.get());
}

void Witness::note(const Stamp& stamp) {
  const std::lock_guard lock(mutex_);
  if (has_seen_loss_) return;
  for (size_t index = 0; index < paths_.size(); ++index) write(index, stamp);
}

void Witness::follow_leader() {
  Stamp found;
  if (store_.is_file()) {
    found = read_note(paths_.back());
  } else {
    if (!server_) {
      Result<Database> opened = Database::open(store_, false, {kStandbysPatience});
      if (!opened) return;
      server_ = std::move(*opened);
    }
    found = read_stamp(*server_).value_or(Stamp());
  }
  const std::lock_guard lock(mutex_);
  const Stamp noted = read_note(paths_.front());
  if (found.origin != 0 && found.follows(noted) && note_text(found) != note_text(noted))
    write(0, found);
}

Error Witness::note_lost_job(JobId job) {
  const std::lock_guard lock(mutex_);
  has_seen_loss_ = true;
  const Stamp lost{.origin = draw_origin(),
                   .highest_job = std::max(job, read_note(paths_.front()).highest_job)};
  for (size_t index = 0; index < paths_.size(); ++index) write(index, lost);
  return loss_of(store_, format("is new, but a node has job {} of an earlier store", job));
}

}  // namespace bulkhead::control::inline store
