#include "slurm_plugin/record.h"

#include <endian.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <nlohmann/json.hpp>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "base/units.h"

// A figure that was not measured is null.
template <>
struct nlohmann::adl_serializer<std::optional<uint64_t>> {
  static void to_json(json& to, const std::optional<uint64_t>& figure) {
    to = figure ? json(*figure) : json();
  }
  static void from_json(const json& from, std::optional<uint64_t>& figure) {
    figure = from.is_null() ? std::nullopt : std::optional(from.get<uint64_t>());
  }
};

namespace bulkhead::inline base {

void to_json(nlohmann::json& to, LeftoverKind kind) { to = word_for(kind); }
void from_json(const nlohmann::json& from, LeftoverKind& kind) {
  kind = from_word<LeftoverKind>(from.get<std::string>()).value_or(LeftoverKind::kUnknown);
}
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Leftover, kind, count, bytes, examples)

}  // namespace bulkhead::inline base

namespace bulkhead::slurm_plugin {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StepRecord, step, seconds, max_rss_bytes, cache_bytes, cpu_us,
                                   cause, explanation)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PluginRecord, job, array_task, name, uid, node, mode, start_time,
                                   end_time, cause, explanation, memory_limit_bytes, max_rss_bytes,
                                   cache_bytes, step_count, steps, leftovers, guarantees, warnings)

namespace {

constexpr uint32_t kJobsInFolder = 1000;
constexpr size_t kLargestRecord = size_t{1} << 20;
constexpr int64_t kSecondsInDay = 86400;

std::string json_text(const nlohmann::json& value) {
  return value.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

std::optional<uint32_t> leading_id(std::string_view job) {
  return parse_number<uint32_t>(job.substr(0, job.find('_')));
}

std::string folder_of(const std::string& directory, uint32_t job) {
  return format("{}/jobs-{}", directory, job / kJobsInFolder);
}

void remove_old_records(const PluginSettings& settings) {
  const int64_t oldest = unix_now() - settings.keep_days * kSecondsInDay;
  for (const std::string& name : list_directory(settings.records)) {
    const std::string path = format("{}/{}", settings.records, name);
    struct stat status {};
    if (name.starts_with("jobs-") && parse_number<uint32_t>(name.substr(5)) &&
        lstat(path.c_str(), &status) == 0 && status.st_mtime < oldest) {
      (void)remove_tree(path);
    }
  }
}

// An owner could rewrite the file, or fill the disk. Where there are no ACLs, only root reads it.
Result<> let_user_read(const std::string& path, uint32_t uid) {
  const auto entry = [](uint16_t tag, uint16_t rights, uint32_t id = UINT32_MAX) {
    return posix_acl_xattr_entry{htole16(tag), htole16(rights), htole32(id)};
  };
  const struct {
    posix_acl_xattr_header header;
    posix_acl_xattr_entry entries[5];
  } acl{{htole32(POSIX_ACL_XATTR_VERSION)},
        {entry(ACL_USER_OBJ, ACL_READ), entry(ACL_USER, ACL_READ, uid), entry(ACL_GROUP_OBJ, 0),
         entry(ACL_MASK, ACL_READ), entry(ACL_OTHER, 0)}};
  if (lsetxattr(path.c_str(), "system.posix_acl_access", &acl, sizeof acl, 0) == 0 ||
      errno == EOPNOTSUPP) {
    return {};
  }
  return fail_errno("cannot let the job's owner read {}", path);
}

std::string bytes_or_unknown(std::optional<uint64_t> bytes) {
  return bytes ? describe_bytes(*bytes) : "unknown";
}

}  // namespace

Result<> save_record(const PluginSettings& settings, const PluginRecord& record) {
  const std::string folder = folder_of(settings.records, record.job);
  if (!exists(folder)) remove_old_records(settings);
  BH_TRY(make_directories(folder, 0755));
  // The watcher's process id tells two runs within one second apart.
  const std::string path =
      format("{}/{}.{}.{}-{}.json", folder, record.job, record.node, record.start_time, getpid());
  BH_TRY(replace_file(path, json_text(record), 0400));
  BH_TRY(let_user_read(path, record.uid));
  const auto array = leading_id(record.array_task);
  if (!array) return {};
  const std::string array_folder = folder_of(settings.records, *array);
  BH_TRY(make_directories(array_folder, 0755));
  return replace_file(format("{}/task-{}", array_folder, record.array_task),
                      std::to_string(record.job));
}

Result<std::vector<PluginRecord>> find_records(const std::string& directory,
                                               const std::string& job) {
  auto id = leading_id(job);
  const size_t divider = job.find('_');
  if (!id || (divider != std::string::npos && !parse_number<uint32_t>(job.substr(divider + 1))))
    return fail("'{}' is no job: expected a number, or a task such as 1234_5", printable(job));
  if (divider != std::string::npos)
    id = leading_id(read_file(format("{}/task-{}", folder_of(directory, *id), job)).value_or(""));
  std::vector<PluginRecord> records;
  if (!id) return records;
  const std::string folder = folder_of(directory, *id);
  for (const std::string& name : list_directory(folder)) {
    if (!name.starts_with(format("{}.", *id)) || !name.ends_with(".json")) continue;
    const std::string path = format("{}/{}", folder, name);
    BH_LET(const std::string text, read_file(path, kLargestRecord));
    try {
      records.push_back(nlohmann::json::parse(text).get<PluginRecord>());
    } catch (const nlohmann::json::exception&) {
      return fail("{} is damaged", path);
    }
  }
  std::ranges::sort(records, {},
                    [](const auto& one) { return std::tie(one.start_time, one.node); });
  return records;
}

std::string records_as_json(const std::vector<PluginRecord>& records) {
  return json_text({{"job", std::to_string(records.front().job)}, {"records", records}});
}

std::string describe_leftovers(const std::vector<Leftover>& leftovers) {
  std::vector<std::string> items;
  for (const Leftover& found : leftovers) {
    std::vector<std::string> details;
    if (found.bytes != 0) details.push_back(describe_bytes(found.bytes));
    if (!found.examples.empty()) details.push_back(found.examples);
    items.push_back(format("{}: {}", word_for(found.kind), found.count) +
                    (details.empty() ? "" : format(" ({})", join(details, "; "))));
  }
  return join(items, ", ");
}

std::string describe_record(const PluginRecord& record) {
  std::string text;
  const auto add = [&](const std::string& line) { text += printable(line) + "\n"; };
  add(format("Job {} ({}) on {}, from {} for {}{}",
             record.array_task.empty() ? std::to_string(record.job) : record.array_task,
             record.name, record.node, format_timestamp(record.start_time),
             format_long_duration(record.end_time - record.start_time),
             record.mode == "warn" ? "; the plugin only warned" : ""));
  add(format("  Memory      {} of {}; page cache {}", bytes_or_unknown(record.max_rss_bytes),
             record.memory_limit_bytes ? describe_bytes(*record.memory_limit_bytes) : "no limit",
             bytes_or_unknown(record.cache_bytes)));
  add("  Verdict     " +
      (record.cause.empty() ? "no kill for memory was seen" : record.explanation));
  if (!record.leftovers.empty()) add("  Leftovers   " + describe_leftovers(record.leftovers));
  for (const std::string& warning : record.warnings) add("  Warning     " + warning);
  add("  Guarantees  " + (record.guarantees.empty() ? "none" : join(record.guarantees, ", ")));
  const auto add_row = [&](const auto&... cells) {
    add(format("  {:<11} {:>11} {:>11} {:>9}  {}", cells...));
  };
  add("");
  add_row("Step", "Time", "CPU", "Memory", "Cause");
  for (const StepRecord& step : record.steps) {
    add_row(step.step, format_long_duration(step.seconds),
            step.cpu_us ? format_long_duration(*step.cpu_us / 1'000'000) : "unknown",
            bytes_or_unknown(step.max_rss_bytes), step.cause);
  }
  if (record.step_count > record.steps.size())
    add(format("  and {} more", record.step_count - record.steps.size()));
  return text;
}

}  // namespace bulkhead::slurm_plugin
