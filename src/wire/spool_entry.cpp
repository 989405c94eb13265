#include "wire/spool_entry.h"

#include <fcntl.h>
#include <sys/file.h>

#include "base/text.h"
#include "wire/channel.h"
#include "wire/codec.h"

namespace bulkhead::inline wire {

std::string attempt_name(AttemptId attempt) { return format("{}.{}", attempt.job, attempt.number); }

std::optional<AttemptId> parse_attempt_name(std::string_view name) {
  const auto parts = split(name, '.');
  if (parts.size() != 2) return std::nullopt;
  const auto job = parse_number<JobId>(parts[0]);
  const auto number = parse_number<uint32_t>(parts[1]);
  return job && number ? std::optional(AttemptId{*job, *number}) : std::nullopt;
}

Result<Fd> create_spool_entry(const std::string& path) {
  BH_LET(Fd entry, open_file(path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND));
  if (flock(entry.get(), LOCK_EX | LOCK_NB) != 0) return fail_errno("cannot lock {}", path);
  return entry;
}

SpoolEntry read_spool_entry(const std::string& path) {
  SpoolEntry entry;
  const auto file = open_file(path, O_RDONLY);
  // An entry that cannot be examined just now must not be taken for one that is over.
  entry.locked =
      file ? flock(file->get(), LOCK_SH | LOCK_NB) != 0 : file.error().system_code != ENOENT;
  if (!file) return entry;
  const auto bytes = read_all(file->get(), kLargestFrame);
  entry.locked |= !bytes;
  if (!bytes) return entry;
  for (const std::string_view payload : unframe(*bytes)) {
    auto record = decode<SpoolRecord>(payload);
    if (!record) continue;
    if (auto* footprint = std::get_if<Footprint>(&record->body)) entry.footprint = *footprint;
    if (auto* ended = std::get_if<AttemptEnded>(&record->body)) entry.exit_record = *ended;
    if (auto* step = std::get_if<StepEnded>(&record->body)) entry.ended_steps.push_back(*step);
    entry.had_logins |= std::holds_alternative<LoginAdmitted>(record->body);
  }
  return entry;
}

}  // namespace bulkhead::inline wire
