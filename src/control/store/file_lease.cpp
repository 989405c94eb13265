// The lease on a shared file is a lock on it, which ends with its process. Beside the file, each
// controller counts beats in a note. That names the standbys, and gives away a file system that
// lets two hosts have one lock.
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/fd.h"
#include "base/files.h"
#include "base/text.h"
#include "control/store/lease_driver.h"

namespace bulkhead::control::inline store {
namespace {

constexpr std::string_view kLeading = "leading";
constexpr std::string_view kWaiting = "waiting";
constexpr std::chrono::seconds kLongestPause(2);  // between two beats of a live controller
constexpr size_t kLargestNote = 100;

class FileLease final : public LeaseDriver {
 public:
  FileLease(std::string path, std::string notes, Candidate candidate)
      : path_(std::move(path)), notes_(std::move(notes)), candidate_(std::move(candidate)) {}
  ~FileLease() override {
    if (beat_ > 0) unlink(note_of(candidate_.name).c_str());
  }

  Result<LeaseHolder> try_to_take() override;
  Result<std::vector<std::string>> renew() override;
  void release() override {}

 private:
  struct Note {
    std::string text;
    std::optional<Instant> changed;
  };

  std::string note_of(const std::string& name) const { return notes_ + "/" + name; }
  void write_note(std::string_view role);
  void read_notes();
  std::vector<std::string> others(std::string_view role, bool only_alive) const;
  Result<> check_sole_leader() const;

  std::string path_;
  std::string notes_;
  Candidate candidate_;
  Fd lock_;
  uint64_t beat_ = 0;
  std::map<std::string, Note> seen_;
  bool has_looked_ = false;  // a first look cannot tell what has changed
};

// In place, so that it works on a full disk. It is opened each time, because that is when a network
// file system passes changes on.
void FileLease::write_note(std::string_view role) {
  const auto file = open_file(note_of(candidate_.name), O_WRONLY | O_CREAT);
  if (file) (void)write_all(file->get(), format("{} {:20}\n", role, ++beat_));
}

void FileLease::read_notes() {
  std::map<std::string, Note> notes;
  for (const std::string& name : list_directory(notes_)) {
    if (name == candidate_.name) continue;
    Note& note = notes[name] = {read_file(note_of(name), kLargestNote).value_or("")};
    const auto before = seen_.find(name);
    const bool is_same = before != seen_.end() && before->second.text == note.text;
    if (has_looked_) note.changed = is_same ? before->second.changed : SteadyClock::now();
  }
  seen_ = std::move(notes);
  has_looked_ = true;
}

std::vector<std::string> FileLease::others(std::string_view role, bool only_alive) const {
  std::vector<std::string> names;
  for (const auto& [name, note] : seen_) {
    const bool is_alive = note.changed && SteadyClock::now() - *note.changed < kLongestPause;
    if (note.text.starts_with(role) && (is_alive || !only_alive)) names.push_back(printable(name));
  }
  return names;
}

Result<> FileLease::check_sole_leader() const {
  const std::vector<std::string> leaders = others(kLeading, true);
  if (leaders.empty()) return {};
  return Failure(Error{format("this host has the lock on {} while {} leads, so locks do not work "
                              "between the two; mend that, or use PostgresConnection",
                              path_, leaders.front()),
                       ENOLCK});
}

Result<LeaseHolder> FileLease::try_to_take() {
  BH_LET(Fd file, open_file(path_, O_RDWR | O_CREAT));
  // On a byte that SQLite never locks. Its own lock comes only with a first read, and nothing may
  // be read before the checks below.
  const flock first_byte{.l_type = F_WRLCK, .l_len = 1};
  if (fcntl(file.get(), F_OFD_SETLK, &first_byte) != 0) {
    if (errno != EAGAIN && errno != EACCES) return fail_errno("cannot lock {}", path_);
    if (candidate_.has_rivals) write_note(kWaiting);
    read_notes();
    const std::vector<std::string> leaders = others(kLeading, false);
    return LeaseHolder{.holder = leaders.empty() ? "another process" : leaders.front(),
                       .holder_is_alive = true};
  }
  lock_ = std::move(file);
  has_looked_ = false;
  // Its note must not say "leading" yet, or a sound leader would give way to it.
  const Instant until = SteadyClock::now() + kLongestPause;
  for (;; std::this_thread::sleep_for(kLeaseBeat)) {
    read_notes();
    BH_TRY(check_sole_leader());
    if (others(kLeading, false).empty() || SteadyClock::now() >= until) break;
  }
  if (const auto vet = std::exchange(candidate_.vet, nullptr)) BH_TRY(vet());
  // Of two that get here together, at least one sees the other.
  write_note(kLeading);
  read_notes();
  BH_TRY(check_sole_leader());
  for (const std::string& dead : others(kLeading, false)) unlink(note_of(dead).c_str());
  return LeaseHolder{.is_ours = true};
}

Result<std::vector<std::string>> FileLease::renew() {
  write_note(kLeading);
  read_notes();
  if (const auto sole = check_sole_leader(); !sole)
    return Failure(Error{sole.error().message, ESTALE});
  return others(kWaiting, true);
}

}  // namespace

std::string why_locks_are_local(std::string_view mountinfo, std::string_view device) {
  constexpr std::string_view kLocal[] = {"nolock",      "local_lock=all", "local_lock=posix",
                                         "noflock",     "localflock",     "nobrl",
                                         "localflocks", "fuse.sshfs"};
  for (const std::string_view line : split(mountinfo, '\n')) {
    const std::vector<std::string_view> words = split_words(line);
    const auto dash = std::find(words.begin(), words.end(), "-");
    if (words.size() < 3 || words[2] != device || words.end() - dash < 4) continue;
    std::vector<std::string_view> traits = split(dash[3], ',');
    traits.push_back(dash[1]);
    const auto found = std::ranges::find_first_of(traits, kLocal);
    if (found != traits.end()) return std::string(*found);
  }
  return "";
}

Result<std::unique_ptr<LeaseDriver>> open_file_lease(const StoreAddress& address,
                                                     const Candidate& candidate) {
  BH_TRY(make_shared_folder(address));
  const std::string folder = parent_of(address.text());
  const std::string notes = folder + "/controllers";
  BH_TRY(make_directories(notes, 0700));
  struct stat status {};
  if (stat(notes.c_str(), &status) != 0) return fail_errno("cannot examine {}", notes);
  const std::string cause =
      why_locks_are_local(read_file("/proc/self/mountinfo").value_or(""),
                          format("{}:{}", major(status.st_dev), minor(status.st_dev)));
  if (cause.empty()) return std::make_unique<FileLease>(address.text(), notes, candidate);
  return Failure(Error{format("{} is mounted with {}, so its locks do not reach other hosts; a "
                              "backup controller needs locks that do, or PostgresConnection",
                              folder, cause),
                       ENOLCK});
}

}  // namespace bulkhead::control::inline store
