// Jobs and partitions by the names and the conventions of Slurm's Lua interface.
#pragma once

#include <set>

#include "control/server/lua_script.h"
#include "model/requests.h"

namespace bulkhead::control::inline server {

// The marks for "not given", by the width of the field.
inline constexpr double kNoValue8 = 254;
inline constexpr double kNoValue16 = 65534;
inline constexpr double kNoValue = 4294967294;
inline constexpr double kNoValue64 = 18446744073709551614.0;
inline constexpr double kInfinite = 4294967295;
inline constexpr double kNiceOffset = 2147483648;
inline constexpr double kMemoryPerCpu = 9223372036854775808.0;

// One list of fields serves both ways: first it fills a record, and after the script has run it
// takes over what differs.
class FieldBinder {
 public:
  explicit FieldBinder(LuaRecord& before) : before_(before) {}
  void take_changes_from(const LuaRecord& after) { after_ = &after; }

  // These return a new value, if there is one. Empty text and an absent number are nil.
  std::optional<std::string> text(const char* name, const std::string& now);
  std::optional<double> number(const char* name, std::optional<double> now, double unset,
                               double most = kInfinite);
  void reject(const char* name) { rejected_ = name; }

  // Fails for a value that does not fit its field. Logs changes to fields that take none.
  Result<> finish() const;

 private:
  const LuaValue* change_of(const char* name, LuaValue now);

  LuaRecord& before_;
  const LuaRecord* after_ = nullptr;
  std::set<std::string> bound_;
  std::string rejected_;
};

void bind_fields(FieldBinder& binder, Submit& submit);
void bind_fields(FieldBinder& binder, JobEdits& edits);
LuaRecord describe_partition(const Partition& partition);

}  // namespace bulkhead::control::inline server
