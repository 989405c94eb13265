// What the controller's server does by itself, beside the state machine.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace bulkhead::inline model {

// JobCompType
enum class CompletionSink : uint8_t { kNone, kFile, kScript };

// Slurm's numbers, from 0 for "quiet" to 9 for "debug5".
using LogLevel = uint32_t;
inline constexpr std::string_view kLogLevelNames[] = {
    "quiet", "fatal", "error", "info", "verbose", "debug", "debug2", "debug3", "debug4", "debug5"};
inline constexpr LogLevel kUsualLogLevel = 3;

// By its name in lower case, or its number.
constexpr std::optional<LogLevel> parse_log_level(std::string_view text) {
  for (LogLevel level = 0; level < std::size(kLogLevelNames); ++level) {
    if (text == kLogLevelNames[level]) return level;
  }
  if (text.size() == 1 && text[0] >= '0' && text[0] <= '9') return text[0] - '0';
  return std::nullopt;
}

struct Upkeep {
  std::string mail_program = "/bin/mail";
  std::string mail_domain;          // for addresses without one
  std::string submit_script;        // the path of job_submit.lua; empty: none
  int64_t purge_after_seconds = 0;  // how long ended jobs are kept; 0: for ever
  std::string token_key_file;       // jwt_key; empty: the cluster makes a key of its own
  bool users_make_tokens = true;
  int64_t longest_token_seconds = 0;            // max_token_lifespan; 0: no limit
  std::vector<std::string> controller_prologs;  // PrologSlurmctld
  std::vector<std::string> controller_epilogs;
  CompletionSink completion_sink = CompletionSink::kNone;
  std::string completion_path;          // JobCompLoc
  LogLevel log_level = kUsualLogLevel;  // SlurmctldDebug
};

// Reads the configuration again. Reply: Changed.
struct Reconfigure {};

// Has the controller write a copy of its store, as an SQLite file. Reply: Changed.
struct BackUp {
  std::string path;  // on the controller's host
};

// For a store that no other process can open while the controller serves it. Reply: Purged.
struct PurgeJobs {
  int64_t before = 0;
  std::string archive;  // on the controller's host; empty: none
};

// Has the leader give way to a standby. Reply: Changed, once that one leads.
struct TakeOver {
  uint32_t controller = 1;  // an index into Membership::controllers
};

// Lasts until the configuration is read again. Reply: Changed.
struct SetLogLevel {
  LogLevel level = kUsualLogLevel;
};

struct UpkeepRequest {
  std::variant<Reconfigure, BackUp, PurgeJobs, TakeOver, SetLogLevel> body;
};

struct Purged {
  uint64_t records = 0;
};

}  // namespace bulkhead::inline model
