// The keys on who may do and see what, and on the site's own programs.
#include "base/files.h"
#include "base/text.h"
#include "config/keys.h"

namespace bulkhead::inline config {
namespace {

// For a key that restricts access, where a mistyped flag must not pass as a warning.
Result<Verdict> read_known_flags(Draft& draft, std::string_view list,
                                 std::span<const KeyRow> flags) {
  for (const std::string_view flag : split(list, ',')) {
    bool is_known = flag.empty();
    for (const KeyRow& row : flags) is_known |= is_one_of(trim(flag), row.names);
    if (!is_known) return fail("unknown flag {}", flag);
  }
  return read_flags(draft, list, flags);
}

constexpr auto kAssociations = &Enforcement::associations;
constexpr auto kLimits = &Enforcement::limits;

Result<Verdict> enforce_keys(Draft& draft, std::string_view /*value*/) {
  draft.cluster.enforcement.associations = true;
  return Verdict{KeySupport::kUnsupported, "any workload key could be used", true};
}

Result<Verdict> enforce_all(Draft& draft, std::string_view value) {
  draft.cluster.enforcement = {true, true, true, true};
  return enforce_keys(draft, value);
}

// 1 and 2 are the old ways to write associations and limits.
constexpr KeyRow kEnforcementFlags[] = {
    {"none no 0"},
    {"associations 1", set_to<true, kAssociations>},
    {"limits 2", set_to<true, kAssociations, kLimits>},
    {"qos", set_to<true, kAssociations, &Enforcement::qos>},
    {"safe", set_to<true, kAssociations, kLimits, &Enforcement::safe>},
    {"wckeys", enforce_keys},
    {"all", enforce_all},
    unsupported("nojobs nosteps", "every job and step is recorded"),
    not_needed("tres", "every resource is tracked"),
};

Result<Verdict> read_enforcement(Draft& draft, std::string_view value) {
  draft.cluster.enforcement = {};
  return read_known_flags(draft, value, kEnforcementFlags);
}

Result<Verdict> hide_all(Draft& draft, std::string_view /*value*/) {
  draft.cluster.private_data = {true, true, true, true, true, true, true, true};
  return Verdict{};
}

constexpr KeyRow kPrivateFlags[] = {
    {"none"},
    {"all", hide_all},
    {"accounts account", set_to<true, &PrivateData::accounts>},
    {"jobs job", set_to<true, &PrivateData::jobs>},
    {"nodes node", set_to<true, &PrivateData::nodes>},
    {"partitions partition", set_to<true, &PrivateData::partitions>},
    {"reservations reservation", set_to<true, &PrivateData::reservations>},
    {"usage", set_to<true, &PrivateData::usage>},
    {"users user", set_to<true, &PrivateData::users>},
    {"events event", set_to<true, &PrivateData::events>},
    not_needed("cloud", "there is nothing of the kind to show"),
};

Result<Verdict> read_private_data(Draft& draft, std::string_view value) {
  draft.cluster.private_data = {};
  return read_known_flags(draft, value, kPrivateFlags);
}

Result<Verdict> read_submit_plugins(Draft& draft, std::string_view value) {
  const std::string script = resolve_path(draft.directory, "job_submit.lua");
  draft.cluster.upkeep.submit_script.clear();
  Verdict verdict;
  for (const std::string_view plugin : split(value, ',')) {
    if (!is_one_of(plugin, "lua job_submit/lua")) {
      verdict = {KeySupport::kUnsupported, format("submissions would not pass {}", plugin), true};
    } else if (exists(script)) {
      draft.cluster.upkeep.submit_script = script;
    } else {
      verdict = {KeySupport::kUnsupported, "there is no job_submit.lua beside this file", true};
    }
  }
  return verdict;
}

// Each line adds one.
template <auto Member>
Result<Verdict> add_script(Draft& draft, std::string_view value) {
  if (!value.empty()) (draft.cluster.scripts.*Member).emplace_back(value);
  return Verdict{};
}

template <auto Member>
Result<Verdict> add_controller_script(Draft& draft, std::string_view value) {
  if (!value.empty())
    (draft.cluster.upkeep.*Member).push_back(resolve_path(draft.directory, value));
  return Verdict{};
}

// For a program that is not run by the nodes, whose agents find theirs by themselves.
template <auto Member>
Result<Verdict> program_into(Draft& draft, std::string_view value) {
  if (value.empty() || is_one_of(value, "none")) return into<Member>(draft, value);
  return file_into<Member>(draft, value);
}

constexpr KeyRow kPrologFlags[] = {
    not_needed("Alloc", "the prolog always runs when the job is given its nodes"),
    not_needed("Contain", "every job runs in a compartment"),
    unsupported("X11", "there is no X11 forwarding"),
};

constexpr KeyRow kLaunchParameters[] = {
    {"use_interactive_step", set_to<true, &ClusterConfig::uses_interactive_step>},
};

// As in slurmdbd.conf, a number alone counts months.
Result<Verdict> read_purge_age(Draft& draft, std::string_view value) {
  constexpr std::pair<std::string_view, int64_t> kUnits[] = {
      {"months", 31 * 86400}, {"days", 86400}, {"hours", 3600}};
  int64_t& seconds = draft.cluster.upkeep.purge_after_seconds;
  seconds = 0;
  if (is_one_of(value, "none")) return Verdict{};
  const size_t digits = std::min(value.find_first_not_of("0123456789"), value.size());
  const auto count = parse_number<uint32_t>(value.substr(0, digits));
  for (const auto& [unit, length] : kUnits) {
    if (!count || !unit.starts_with(to_lower(value.substr(digits)))) continue;
    seconds = *count * length;
    return Verdict{};
  }
  return fail("expected a number of hours, days or months, such as 90days");
}

Result<Verdict> read_completion_type(Draft& draft, std::string_view value) {
  CompletionSink& sink = draft.cluster.upkeep.completion_sink;
  sink = CompletionSink::kNone;
  if (is_one_of(value, "jobcomp/filetxt filetxt")) sink = CompletionSink::kFile;
  if (is_one_of(value, "jobcomp/script script")) sink = CompletionSink::kScript;
  if (sink != CompletionSink::kNone || value.empty() || is_one_of(value, "jobcomp/none none"))
    return Verdict{};
  return Verdict{KeySupport::kUnsupported, "finished jobs go to a file or a script only"};
}

// An address may hold a password, so it is not kept.
Result<Verdict> read_completion_path(Draft& draft, std::string_view value) {
  if (value.empty()) return Verdict{};
  if (value.find("://") == std::string_view::npos)
    return file_into<&Upkeep::completion_path>(draft, value);
  return Verdict{KeySupport::kUnsupported, "finished jobs go to a file or a script only"};
}

constexpr KeyRow kTokenTypes[] = {{"auth/jwt jwt", set_to<true, &Draft::names_tokens>}};

constexpr KeyRow kTokenParameters[] = {
    {"jwt_key", file_into<&Upkeep::token_key_file>},
    {"disable_token_creation", set_to<false, &Upkeep::users_make_tokens>},
    {"max_token_lifespan", count_into<&Upkeep::longest_token_seconds>},
    unsupported("jwks", "only HS256 tokens are accepted"),
    unsupported("userclaimfield", "a token names its user in sun or username"),
    unsupported("use_jwt_client_ids use_jwt_client_ids_only",
                "the controller looks a token's user up"),
};

constexpr KeyRow kSiteKeys[] = {
    {"AuthAltTypes", flags_of<kTokenTypes>},
    {"AuthAltParameters", flags_of<kTokenParameters>},
    {"AccountingStorageEnforce", read_enforcement},
    {"AccountingStorageTRES", into<&Draft::listed_tres>},
    {"PrivateData", read_private_data},
    {"DisableRootJobs", into<&Draft::refuses_root>},
    {"JobSubmitPlugins", read_submit_plugins},
    {"Prolog", add_script<&SiteScripts::prologs>},
    {"Epilog", add_script<&SiteScripts::epilogs>},
    {"TaskProlog", into<&SiteScripts::task_prolog>},
    {"TaskEpilog", into<&SiteScripts::task_epilog>},
    {"SrunProlog", program_into<&SiteScripts::srun_prolog>},
    {"SrunEpilog", program_into<&SiteScripts::srun_epilog>},
    {"PrologEpilogTimeout", into<&SiteScripts::prolog_seconds, &SiteScripts::epilog_seconds>},
    {"PrologTimeout", into<&SiteScripts::prolog_seconds>},
    {"EpilogTimeout", into<&SiteScripts::epilog_seconds>},
    {"LaunchParameters", flags_of<kLaunchParameters>},
    {"InteractiveStepOptions", into<&ClusterConfig::interactive_step_options>},
    {"WaitTime", into<&ClusterConfig::task_wait_seconds>},
    {"PrologFlags", flags_of<kPrologFlags>},
    {"PrologSlurmctld", add_controller_script<&Upkeep::controller_prologs>},
    {"EpilogSlurmctld", add_controller_script<&Upkeep::controller_epilogs>},
    unsupported("ResvProlog ResvEpilog", "no program runs when a reservation begins or ends"),
    {"MailProg", program_into<&Upkeep::mail_program>},
    {"MailDomain", into<&Upkeep::mail_domain>},
    {"JobCompType", read_completion_type},
    {"JobCompLoc", read_completion_path},
    {"PurgeJobAfter", read_purge_age},
};

}  // namespace

std::span<const KeyRow> site_keys() { return kSiteKeys; }

}  // namespace bulkhead::inline config
