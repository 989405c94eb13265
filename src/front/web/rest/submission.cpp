#include "front/web/rest/submission.h"

#include <memory>

#include "api/changes/edits.h"
#include "api/submit/batch_script.h"
#include "api/submit/context.h"
#include "api/views/cells.h"
#include "base/files.h"
#include "base/rlimits.h"
#include "base/text.h"
#include "base/users.h"
#include "front/web/rest/job_fields.h"

namespace bulkhead::front::inline web {
namespace {

Result<> require_own_identity(JsonMembers& fields, const CallerView& caller) {
  const std::string user = take_joined(fields, "user_id");
  if (!user.empty() && user != caller.name && user != std::to_string(caller.uid))
    return fail("user_id: a job runs as the token's user, who is {}", caller.name);
  const std::string group = take_joined(fields, "group_id");
  const std::string& own_group = api::cached_group_name(caller.gid);
  if (!group.empty() && group != own_group && group != std::to_string(caller.gid))
    return fail("group_id: a job runs with its user's own group, which is {}", own_group);
  return {};
}

Result<std::string> script_of(const MemberWords& words, RestWarnings& warnings) {
  if (words.size() > 1) return fail("script: expected one text, not a list");
  auto script = api::accept_script(words.front(), "script");
  if (!script) return fail("{}", script.error().message);
  if (script->find("\n#SBATCH") != std::string::npos)
    warnings.emplace_back("the script's #SBATCH lines are not read: give them as fields of job");
  return std::move(*script);
}

Result<Environment> take_job_environment(JsonMembers& fields, RestWarnings& warnings) {
  if (!fields.contains("environment"))
    warnings.emplace_back("environment is not given, so the job has no PATH");
  Environment environment = take_member(fields, "environment");
  std::erase(environment, "");
  for (const std::string& entry : environment) {
    if (entry[0] == '=' || entry.find('=') == entry.npos)
      return fail("environment: \"{}\" is not NAME=VALUE", entry.substr(0, 80));
  }
  return environment;
}

Result<std::vector<SoftLimit>> take_soft_limits(JsonMembers& fields) {
  std::vector<SoftLimit> limits;
  for (const std::string& entry : take_member(fields, "rlimits")) {
    const size_t sign = entry.find('=');
    const auto resources = parse_rlimits(entry.substr(0, sign));
    const std::string amount = entry.substr(sign + 1);
    const auto value = amount == "INFINITE" ? UINT64_MAX : parse_number<uint64_t>(amount);
    if (!resources || resources->size() != 1 || !value)
      return fail("rlimits: \"{}\" is not a limit's name and a number", entry.substr(0, 80));
    limits.push_back({resources->front(), *value});
  }
  return limits;
}

Result<> settle_directory(JobSpec& spec, const CallerView& caller, RestWarnings& warnings) {
  if (spec.work_dir.empty()) {
    spec.work_dir = find_user(caller.uid).value_or(SystemUser()).home;
    warnings.push_back(
        format("current_working_directory is not given, so the job runs in {}", spec.work_dir));
  }
  if (!spec.work_dir.starts_with('/'))
    return fail("current_working_directory: expected an absolute path");
  spec.submit_dir = spec.work_dir;
  return {};
}

// sbatch has no option for it, but scontrol has a key.
Result<> ask_for_cpus(JobSpec& spec, const std::string& count) {
  if (count.empty() ||
      parse_number<uint32_t>(count).value_or(UINT32_MAX) <= least_cpus(spec.resources))
    return {};
  const auto edits =
      api::read_job_edits({{"NumCPUs", count}}, {.spec = std::make_shared<JobSpec>(spec)}, 0);
  if (!edits) return fail("minimum_cpus: expected a count");
  spec.resources = edits->resources.value_or(spec.resources);
  return {};
}

Result<> require_this_cluster(const std::string& names, const std::string& cluster) {
  if (names.empty() || equals_ignoring_case(names, "all")) return {};
  for (const std::string_view name : split(names, ',')) {
    if (equals_ignoring_case(name, cluster)) return {};
  }
  return fail("clusters: this one is {}", cluster);
}

Result<Submit> submission_of(const MemberWords& script, JsonMembers fields,
                             const CallerView& caller, SlurmReply& reply) {
  RestWarnings& warnings = reply.warnings();
  api::OptionDraft draft;
  Submit& submit = draft.options.submit;
  JobSpec& spec = submit.spec;
  if (!script.empty()) {
    BH_LET(submit.script, script_of(script, warnings));
  }
  // A later component of a heterogeneous job has no script, and so needs no environment.
  RestWarnings needless;
  BH_LET(Environment environment,
         take_job_environment(fields, script.empty() ? needless : warnings));
  BH_LET(spec.process.limits, take_soft_limits(fields));
  const MemberWords command = take_member(fields, "argv");
  const std::string cpus = take_joined(fields, "minimum_cpus");

  BH_LET(const std::vector<api::GivenOption> options, options_of_fields(fields, reply));
  if (const api::Applied applied = api::apply_options(draft, options); !applied)
    return fail("{}", applied.error().message);
  warnings.insert(warnings.end(), spec.notes.begin(), spec.notes.end());
  BH_TRY(require_this_cluster(draft.options.clusters, caller.cluster));
  BH_TRY(ask_for_cpus(spec, cpus));
  BH_TRY(settle_directory(spec, caller, warnings));
  if (!command.empty()) {
    spec.command = resolve_path(spec.work_dir, command.front());
    spec.arguments.assign(command.begin() + 1, command.end());
  }
  if (spec.name.empty()) spec.name = command.empty() ? "sbatch" : base_name(command.front());
  spec.submit_host = short_host_name();
  submit.key = api::make_request_key();
  submit.environment = api::exported_environment(draft.options, true, std::move(environment));
  return std::move(submit);
}

}  // namespace

api::Answer<Request> read_submission(std::string_view body, const CallerView& caller,
                                     SlurmReply& reply) {
  BH_LET(std::vector<JsonMembers> described, as_answer(read_component_members(body)));
  std::vector<Submit> components;
  for (const JsonMembers& members : described) {
    BH_LET(JsonMembers fields, as_answer(normalise_job_fields(members)));
    BH_TRY(as_answer(require_own_identity(fields, caller)));
    const MemberWords script = take_member(fields, "script");
    if (script.empty() && components.empty()) return refuse(kNoScript);
    BH_LET(components.emplace_back(),
           as_answer(submission_of(script, std::move(fields), caller, reply)));
  }
  if (components.size() == 1) return std::move(components.front());
  return SubmitHetJob{std::move(components)};
}

}  // namespace bulkhead::front::inline web
