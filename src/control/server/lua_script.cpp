#include "control/server/lua_script.h"

#include <cmath>
#include <cstdlib>
#include <functional>
#include <lua.hpp>

#include "base/text.h"
#include "base/units.h"
#include "io/log.h"

namespace bulkhead::control::inline server {

struct LuaScript::Machine {
  std::string path;
  size_t bytes = 0;
  int64_t instructions = 0;
  std::vector<std::string> messages;
  size_t message_bytes = 0;
  // Last, since finalizers use the rest.
  std::unique_ptr<lua_State, decltype(&lua_close)> lua{nullptr, lua_close};
};

namespace {

using Machine = LuaScript::Machine;

constexpr size_t kMostBytes = 32 * kMebibyte;
constexpr int64_t kMostInstructions = 100'000'000;
constexpr int kInstructionsPerCheck = 10'000;
constexpr size_t kMostMessageBytes = 64 << 10;

enum Audience : uint8_t { kUser, kLog, kErrorLog, kNobody };

Machine& machine_of(lua_State* lua) {
  void* machine = nullptr;
  lua_getallocf(lua, &machine);
  return *static_cast<Machine*>(machine);
}

void* allocate(void* owner, void* block, size_t old_size, size_t size) {
  size_t& bytes = static_cast<Machine*>(owner)->bytes;
  const size_t others = bytes - (block != nullptr ? old_size : 0);
  if (size > kMostBytes - others) return nullptr;
  if (size == 0) free(block);
  void* moved = size == 0 ? nullptr : realloc(block, size);
  if (moved != nullptr || size == 0) bytes = others + size;
  return moved;
}

void count_instructions(lua_State* lua, lua_Debug* /*where*/) {
  if ((machine_of(lua).instructions += kInstructionsPerCheck) < kMostInstructions) return;
  // From now on at every instruction, in case the script catches the error.
  lua_sethook(lua, count_instructions, LUA_MASKCOUNT, 1);
  lua_pushstring(lua, "the script runs too long");
  lua_error(lua);
}

// Errors that are raised outside the script's own code lack its file and line.
int add_place(lua_State* lua) {
  const std::string_view message = luaL_tolstring(lua, 1, nullptr);
  lua_Debug frame{};
  for (int level = 0; lua_getstack(lua, level, &frame) != 0; ++level) {
    lua_getinfo(lua, "Sl", &frame);
    if (frame.currentline <= 0) continue;
    if (!message.starts_with(frame.short_src))
      lua_pushfstring(lua, "%s:%d: %s", frame.short_src, frame.currentline, message.data());
    break;
  }
  return 1;
}

// Whatever makes a Lua value can raise an error, so all of it happens in here.
Result<> protect(Machine& machine, std::function<void()> body) {
  lua_State* lua = machine.lua.get();
  machine.instructions = 0;
  machine.message_bytes = 0;
  machine.messages.clear();
  lua_sethook(lua, count_instructions, LUA_MASKCOUNT, kInstructionsPerCheck);
  lua_settop(lua, 0);
  lua_pushcfunction(lua, add_place);
  lua_pushcfunction(lua, [](lua_State* inner) {
    (*static_cast<std::function<void()>*>(lua_touserdata(inner, 1)))();
    return 0;
  });
  lua_pushlightuserdata(lua, &body);
  const int status = lua_pcall(lua, 1, 0, 1);
  if (status == LUA_OK) return {};
  if (status == LUA_ERRMEM)
    return fail("{}: the script needs more than {}", machine.path, describe_bytes(kMostBytes));
  return fail("{}", lua_type(lua, -1) == LUA_TSTRING ? lua_tostring(lua, -1) : machine.path);
}

void push_record(lua_State* lua, const LuaRecord& record) {
  constexpr double kLargestExact = 9e15;
  lua_createtable(lua, 0, static_cast<int>(record.size()));
  for (const auto& [name, value] : record) {
    if (const auto* text = std::get_if<std::string>(&value)) {
      lua_pushlstring(lua, text->data(), text->size());
    } else if (const auto* number = std::get_if<double>(&value); number == nullptr) {
      continue;
    } else if (std::abs(*number) < kLargestExact) {
      lua_pushinteger(lua, static_cast<lua_Integer>(*number));
    } else {
      lua_pushnumber(lua, *number);
    }
    lua_setfield(lua, -2, name.c_str());
  }
}

LuaRecord read_record(lua_State* lua, int index) {
  LuaRecord record;
  for (lua_pushnil(lua); lua_next(lua, index) != 0; lua_pop(lua, 1)) {
    if (lua_type(lua, -2) != LUA_TSTRING) continue;
    const char* name = lua_tostring(lua, -2);
    if (lua_type(lua, -1) == LUA_TNUMBER) {
      record[name] = lua_tonumber(lua, -1);
    } else if (lua_type(lua, -1) == LUA_TBOOLEAN) {
      record[name] = static_cast<double>(lua_toboolean(lua, -1));
    } else if (lua_type(lua, -1) == LUA_TSTRING) {
      record[name] = std::string(lua_tostring(lua, -1), lua_rawlen(lua, -1));
    }
  }
  return record;
}

// slurm.log_user(FORMAT, ...) and its kin. The upvalues are the audience and string.format.
int say(lua_State* lua) {
  const lua_Integer audience = lua_tointeger(lua, lua_upvalueindex(1));
  lua_pushvalue(lua, lua_upvalueindex(2));
  lua_insert(lua, 1);
  lua_call(lua, lua_gettop(lua) - 1, 1);
  const std::string_view text = luaL_checkstring(lua, -1);
  Machine& machine = machine_of(lua);
  if (audience == kNobody || (machine.message_bytes += text.size() + 32) > kMostMessageBytes)
    return 0;
  if (audience != kUser) {
    log(audience == kLog ? Severity::kInfo : Severity::kError, "lua: {}", text);
    return 0;
  }
  for (const std::string_view line : split(text, '\n')) machine.messages.push_back(printable(line));
  return 0;
}

int time_to_minutes(lua_State* lua) {
  lua_pushinteger(lua, parse_minutes(luaL_checkstring(lua, 1)).value_or(UINT32_MAX - 1));
  return 1;
}

void define_slurm(lua_State* lua, const LuaRecord& constants) {
  constexpr std::pair<const char*, Audience> kSpeakers[] = {
      {"log_user", kUser},      {"user_msg", kUser},     {"log_info", kLog},
      {"log_error", kErrorLog}, {"error", kErrorLog},    {"log_verbose", kNobody},
      {"log_debug", kNobody},   {"log_debug2", kNobody}, {"log_debug3", kNobody},
      {"log_debug4", kNobody}};
  push_record(lua, constants);
  for (const auto& [name, audience] : kSpeakers) {
    lua_pushinteger(lua, audience);
    lua_getglobal(lua, "string");
    lua_getfield(lua, -1, "format");
    lua_remove(lua, -2);
    lua_pushcclosure(lua, say, 2);
    lua_setfield(lua, -2, name);
  }
  lua_pushcfunction(lua, time_to_minutes);
  lua_setfield(lua, -2, "time_str2mins");
  lua_setglobal(lua, "slurm");
}

void push_function(lua_State* lua, const char* name) {
  if (lua_getglobal(lua, name) == LUA_TFUNCTION) return;
  luaL_error(lua, "%s: there is no function %s", machine_of(lua).path.c_str(), name);
}

}  // namespace

Result<LuaScript> LuaScript::load(const std::string& path, const std::string& text,
                                  const LuaRecord& constants) {
  LuaScript script;
  Machine& machine = *(script.machine_ = std::make_shared<Machine>());
  machine.path = path;
  lua_State* lua = lua_newstate(allocate, &machine);
  machine.lua.reset(lua);
  if (lua == nullptr) return fail("{}: cannot start Lua", path);
  // Lua passes over "#!" only where it reads the file itself.
  const std::string code = (text.starts_with('#') ? "--" : "") + text;
  BH_TRY(protect(machine, [&] {
    luaL_openlibs(lua);
    lua_getglobal(lua, "os");
    lua_pushnil(lua);
    lua_setfield(lua, -2, "exit");
    define_slurm(lua, constants);
    if (luaL_loadbufferx(lua, code.data(), code.size(), ("@" + path).c_str(), "t") != LUA_OK)
      lua_error(lua);
    lua_call(lua, 0, 0);
    push_function(lua, "slurm_job_submit");
    push_function(lua, "slurm_job_modify");
  }));
  return script;
}

Result<ScriptAnswer> LuaScript::call(ScriptCall& call, const std::vector<LuaRecord>& partitions) {
  lua_State* lua = machine_->lua.get();
  ScriptAnswer answer;
  BH_TRY(protect(*machine_, [&] {
    push_record(lua, call.environment);
    const int environment = lua_gettop(lua);
    push_record(lua, call.job);
    const int job = lua_gettop(lua);
    lua_pushvalue(lua, environment);
    lua_setfield(lua, job, "environment");
    lua_newtable(lua);
    for (size_t i = 0; i < call.arguments.size(); ++i) {
      lua_pushstring(lua, call.arguments[i].c_str());
      lua_rawseti(lua, -2, static_cast<lua_Integer>(i));
    }
    lua_setfield(lua, job, "argv");

    const char* function = call.stored_job ? "slurm_job_modify" : "slurm_job_submit";
    push_function(lua, function);
    lua_pushvalue(lua, job);
    if (call.stored_job) push_record(lua, *call.stored_job);
    lua_newtable(lua);
    for (const LuaRecord& partition : partitions) {
      push_record(lua, partition);
      lua_setfield(lua, -2, std::get<std::string>(partition.at("name")).c_str());
    }
    lua_pushinteger(lua, call.uid);
    lua_call(lua, call.stored_job ? 4 : 3, 1);

    // As in Slurm, a script that returns no number lets the job pass.
    if (lua_isnumber(lua, -1) == 0) log(Severity::kWarning, "lua: {} returned no number", function);
    answer.code = lua_tointeger(lua, -1);
    call.job = read_record(lua, job);
    call.environment = read_record(lua, environment);
  }));
  answer.messages = std::move(machine_->messages);
  return answer;
}

}  // namespace bulkhead::control::inline server
