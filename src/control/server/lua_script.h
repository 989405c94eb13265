// A site's job_submit.lua in its interpreter. Lua's headers stay behind this one.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/result.h"

namespace bulkhead::control::inline server {

// Numbers are floating point, as they are in Slurm's interface.
using LuaValue = std::variant<std::monostate, double, std::string>;
using LuaRecord = std::map<std::string, LuaValue>;

struct ScriptCall {
  // The script may change these.
  LuaRecord job;
  LuaRecord environment;

  std::vector<std::string> arguments;
  std::optional<LuaRecord> stored_job;  // with one, slurm_job_modify is called
  uint32_t uid = 0;
};

struct ScriptAnswer {
  int64_t code = 0;
  std::vector<std::string> messages;  // for the user
};

class LuaScript {
 public:
  // Runs the file's top level. `constants` go into the table `slurm`.
  static Result<LuaScript> load(const std::string& path, const std::string& text,
                                const LuaRecord& constants);

  // Fails, naming file and line, on an error or when the script has used up its budget.
  Result<ScriptAnswer> call(ScriptCall& call, const std::vector<LuaRecord>& partitions);

  struct Machine;

 private:
  std::shared_ptr<Machine> machine_;
};

}  // namespace bulkhead::control::inline server
