// Passes submissions and updates through job_submit.lua. For one thread at a time.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "control/controller/events.h"
#include "control/server/lua_script.h"

namespace bulkhead::control::inline server {

// What the script is told of the controller's state.
struct FilterContext {
  std::shared_ptr<const std::vector<LuaRecord>> partitions;
  std::string default_account;
  std::vector<Job> jobs;  // those that an update names
};

class SubmitFilter {
 public:
  static Result<std::shared_ptr<SubmitFilter>> load(const ClusterConfig& cluster);

  // Changes the request as the script says, and adds its messages to the facts.
  Decision<> apply(Asked& asked, const FilterContext& context);

 private:
  void follow_file();
  Result<ScriptAnswer> call(ScriptCall& call, const FilterContext& context);
  Result<ScriptAnswer> filter(const Asked& asked, const FilterContext& context, Submit& submit,
                              std::optional<size_t> het_offset = {});
  Result<ScriptAnswer> filter(const Asked& asked, const FilterContext& context, JobEdits& edits,
                              const Job& job);

  std::string path_;
  LuaRecord constants_;

  std::string last_read_;
  std::string text_;  // the last that could be loaded
  std::optional<LuaScript> script_;
};

}  // namespace bulkhead::control::inline server
