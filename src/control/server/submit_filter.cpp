#include "control/server/submit_filter.h"

#include <cstring>

#include "base/environment.h"
#include "base/files.h"
#include "base/text.h"
#include "control/server/lua_fields.h"
#include "io/log.h"

namespace bulkhead::control::inline server {
namespace {

constexpr std::pair<const char*, double> kNumbers[] = {
    {"SUCCESS", 0},
    {"FAILURE", -1},
    {"NO_VAL", kNoValue},
    {"NO_VAL8", kNoValue8},
    {"NO_VAL16", kNoValue16},
    {"NO_VAL64", kNoValue64},
    {"INFINITE", kInfinite},
    {"INFINITE64", kNoValue64},
    {"NICE_OFFSET", kNiceOffset},
    {"MEM_PER_CPU", kMemoryPerCpu},
    {"JOB_SHARED_NONE", 0},
    {"JOB_SHARED_OK", 1},
    {"JOB_SHARED_USER", 2},
    {"MAIL_JOB_BEGIN", kMailBegin},
    {"MAIL_JOB_END", kMailEnd},
    {"MAIL_JOB_FAIL", kMailFail},
    {"MAIL_JOB_REQUEUE", kMailRequeue},
    {"MAIL_JOB_TIME100", kMailTimeLimit},
    {"MAIL_JOB_TIME90", kMailTimeLimit90},
    {"MAIL_JOB_TIME80", kMailTimeLimit80},
    {"MAIL_JOB_TIME50", kMailTimeLimit50},
    {"MAIL_JOB_STAGE_OUT", kMailStageOut},
    {"MAIL_INVALID_DEPEND", 1024},
};

RefusalMessage message_of(int64_t code) {
  for (const RefusalWords& known : words_of(RefusalCode{})) {
    if (known.name != nullptr && known.number == code) return known.value;
  }
  const char* of_system =
      code > 0 && code < 256 ? strerrordesc_np(static_cast<int>(code)) : nullptr;
  return of_system != nullptr ? of_system : format("Refused by job_submit.lua with code {}", code);
}

// All fields, with those that cannot be set.
LuaRecord describe(Submit submit) {
  LuaRecord record;
  FieldBinder binder(record);
  bind_fields(binder, submit);
  const JobSpec& spec = submit.spec;
  record["user_id"] = static_cast<double>(spec.uid);
  record["group_id"] = static_cast<double>(spec.gid);
  record["user_name"] = spec.user;
  record["alloc_node"] = spec.submit_host;
  record["min_cpus"] = static_cast<double>(least_cpus(spec.resources));
  record["max_cpus"] = kNoValue;
  return record;
}

JobSpec with_owner(JobSpec spec, const Asked& asked) {
  spec.uid = asked.caller.uid;
  spec.gid = asked.caller.gid;
  spec.user = asked.facts.user_name;
  return spec;
}

void take_variables(const LuaRecord& before, const LuaRecord& after, Environment& environment) {
  for (const auto& [name, value] : before) {
    if (!after.contains(name)) unset_variable(environment, name);
  }
  for (const auto& [name, value] : after) {
    if (const auto old = before.find(name); old != before.end() && old->second == value) continue;
    const auto* text = std::get_if<std::string>(&value);
    set_variable(environment, name,
                 text != nullptr ? *text : format("{}", std::get<double>(value)));
  }
}

}  // namespace

Result<std::shared_ptr<SubmitFilter>> SubmitFilter::load(const ClusterConfig& cluster) {
  auto filter = std::make_shared<SubmitFilter>();
  filter->path_ = cluster.upkeep.submit_script;
  filter->constants_["CLUSTER_NAME"] = cluster.name;
  for (const auto& [name, number] : kNumbers) filter->constants_[name] = number;
  for (const RefusalWords& code : words_of(RefusalCode{})) {
    if (code.name != nullptr) filter->constants_[code.name] = static_cast<double>(code.number);
  }

  BH_LET(filter->text_, read_file(filter->path_));
  BH_LET(filter->script_, LuaScript::load(filter->path_, filter->text_, filter->constants_));
  filter->last_read_ = filter->text_;
  return filter;
}

// As in Slurm, a faulty new version leaves the old one in force.
void SubmitFilter::follow_file() {
  const Result<std::string> text = read_file(path_);
  if (!text || *text == last_read_) return;
  last_read_ = *text;
  auto script = LuaScript::load(path_, *text, constants_);
  if (!script)
    return log(Severity::kError, "keeping the earlier script: {}", script.error().message);
  script_ = std::move(*script);
  text_ = *text;
}

Result<ScriptAnswer> SubmitFilter::call(ScriptCall& call, const FilterContext& context) {
  if (!script_) {
    BH_LET(script_, LuaScript::load(path_, text_, constants_));
  }
  Result<ScriptAnswer> answer = script_->call(call, *context.partitions);
  // Its variables may fill its memory, or be half changed.
  if (!answer) script_.reset();
  return answer;
}

Result<ScriptAnswer> SubmitFilter::filter(const Asked& asked, const FilterContext& context,
                                          Submit& submit, std::optional<size_t> het_offset) {
  LuaRecord before = describe({.spec = with_owner(submit.spec, asked)});
  ScriptCall exchange{.uid = asked.caller.uid};
  if (!submit.spec.command.empty()) exchange.arguments.push_back(submit.spec.command);
  exchange.arguments.insert(exchange.arguments.end(), submit.spec.arguments.begin(),
                            submit.spec.arguments.end());
  if (!context.default_account.empty()) before["default_account"] = context.default_account;
  if (het_offset)
    before["het_job_offset"] = before["pack_job_offset"] = static_cast<double>(*het_offset);
  before["argc"] = static_cast<double>(exchange.arguments.size());
  FieldBinder binder(before);
  bind_fields(binder, submit);
  LuaRecord variables;
  for (const std::string& entry : submit.environment) {
    const std::string name(variable_name(entry));
    if (name.size() < entry.size()) variables[name] = entry.substr(name.size() + 1);
  }
  exchange.job = before;
  exchange.environment = variables;
  BH_LET(ScriptAnswer answer, call(exchange, context));
  binder.take_changes_from(exchange.job);
  bind_fields(binder, submit);
  take_variables(variables, exchange.environment, submit.environment);
  if (const auto fits = binder.finish(); !fits) return fail("{}: {}", path_, fits.error().message);
  return answer;
}

Result<ScriptAnswer> SubmitFilter::filter(const Asked& asked, const FilterContext& context,
                                          JobEdits& edits, const Job& job) {
  LuaRecord before = describe({.spec = with_owner({}, asked)});
  FieldBinder binder(before);
  bind_fields(binder, edits);
  ScriptCall exchange{.job = before,
                      .stored_job = describe({.spec = *job.spec, .hold = job.hold != Hold::kNone}),
                      .uid = asked.caller.uid};
  before["job_id"] = exchange.job["job_id"] = (*exchange.stored_job)["job_id"] =
      static_cast<double>(job.id);
  // Slurm's numbers for pending, running and suspended.
  (*exchange.stored_job)["job_state"] = job.state == JobState::kSuspended ? 2.0
                                        : job.run                         ? 1.0
                                                                          : 0.0;
  BH_LET(ScriptAnswer answer, call(exchange, context));
  binder.take_changes_from(exchange.job);
  bind_fields(binder, edits);
  if (const auto fits = binder.finish(); !fits) return fail("{}: {}", path_, fits.error().message);
  return answer;
}

Decision<> SubmitFilter::apply(Asked& asked, const FilterContext& context) {
  follow_file();
  std::vector<std::string>& messages = asked.facts.messages;
  const auto judge = [&](const Result<ScriptAnswer>& answer,
                         const std::string& prefix = "") -> Decision<> {
    if (!answer) {
      log(Severity::kError, "lua: {}", answer.error().message);
      return refuse(kUnspecifiedError, answer.error().message);
    }
    for (const std::string& message : answer->messages) messages.push_back(prefix + message);
    if (answer->code == 0) return {};
    return refuse(message_of(answer->code), join(messages, "\n"));
  };
  if (auto* submit = std::get_if<Submit>(&asked.request))
    return judge(filter(asked, context, *submit));
  if (auto* het = std::get_if<SubmitHetJob>(&asked.request)) {
    for (size_t i = 0; i < het->components.size(); ++i) {
      BH_TRY(judge(filter(asked, context, het->components[i], i), format("{}: ", i)));
      asked.facts.messages_by_component.push_back(messages.size());
    }
    return {};
  }
  JobEdits& edits = std::get<ChangeJobs>(asked.request).edits;
  for (const Job& job : context.jobs) BH_TRY(judge(filter(asked, context, edits, job)));
  return {};
}

}  // namespace bulkhead::control::inline server
