#include <unistd.h>

#include "front/cli/commands.h"
#include "front/cli/control/prompt.h"
#include "front/cli/control/verbs.h"
#include "front/cli/listing/queries.h"
#include "front/cli/print_document.h"
#include "front/console/console.h"

namespace bulkhead::front::inline cli {
namespace {

constexpr Flag kFlags[] = {
    {'a', "all", "", "show hidden partitions too", "SCONTROL_ALL"},
    kClustersFlag,
    {'d', "details", "", "show where a job runs, and which resources of a node are in use"},
    {'F', "future", "", "show future nodes too", "SCONTROL_FUTURE"},
    {0, "hide", "", "show no hidden partitions, even to root"},
    kJsonFlag,
    kLocalFlag,
    {'o', "oneliner", "", "show each record on one line"},
    {'Q', "quiet", "", "do not say why a change was refused"},
    {0, "sibling", "", "only this cluster's jobs, as always"},
    {'v', "verbose", "", "say when the records were read, and when a change has succeeded"},
    kYamlFlag,
};

constexpr CommandSyntax kSyntax = {
    .operands = "[VERB [ARGUMENT...]]",
    .summary = R"(Shows and changes jobs, nodes, partitions and reservations.
Without a verb, it reads one from each line of standard input.

  show job|step|node|partition|reservation|licenses [NAME]
  show config|daemons|slurmd
  show hostnames|hostlist|hostlistsorted [HOSTS]
  hold|uhold|release|requeue|requeuehold|suspend|resume|top JOB,...|JobName=NAME
  update JobId=JOB|JobName=NAME KEY=VALUE...
  update StepId=JOB[.STEP] TimeLimit=TIME
  update NodeName=HOSTS [State=DOWN|DRAIN|RESUME] [Reason=TEXT] [KEY=VALUE...]
  create|update|delete PartitionName=NAME [KEY=VALUE...]
  create|update|delete ReservationName=NAME [KEY=VALUE...]
  wait_job JOB
  write batch_script JOB [FILE|-]
  write config [FILE]
  listjobs|liststeps [NODE]
  listpids [JOB[.STEP] [NODE]]
  pidinfo PID
  notify JOB MESSAGE
  setdebug LEVEL
  completing
  ping
  reconfigure
  takeover [INDEX]
  token [username=NAME] [lifespan=SECONDS|infinite]
  version

The keys are those that "show" prints.)",
    .example = "scontrol update JobId=1234 TimeLimit=2:00:00",
    .flags = kFlags,
    .unsupported = "uid",
};

Result<> reconfigure(const VerbCall& call) {
  return send_change(call, UpkeepRequest{Reconfigure{}}, "slurm_reconfigure error: ");
}

Result<> take_over(const VerbCall& call) {
  const auto index = parse_number<uint32_t>(call.words.empty() ? "1" : call.words.front());
  if (!index || call.words.size() > 1) return fail("takeover takes the index of one SlurmctldHost");
  return send_change(call, UpkeepRequest{TakeOver{*index}}, "slurm_takeover error: ");
}

Result<> help(const VerbCall& /*call*/) { return finish_with(help_text(kSyntax)); }

bool has_key(api::Assignments assignments, std::string_view key, size_t shortest) {
  return api::take_value(assignments, key, shortest).has_value();
}

// A job may name its reservation, and both may name a partition, so the order matters.
Result<> change_subject(const VerbCall& call, Edit edit) {
  std::span<const std::string> words = call.words;
  const std::string created = edit == Edit::kCreate && !words.empty() ? words[0] : "";
  const bool is_of_reservation = api::abbreviates(created, "ReservationName", 3);
  const bool is_of_partition = api::abbreviates(created, "PartitionName", 3);
  // "create reservation KEY=VALUE..." needs no name.
  if ((is_of_reservation || is_of_partition) &&
      (words.size() == 1 || words[1].find('=') != std::string::npos)) {
    words = words.subspan(1);
  }
  BH_LET(api::Assignments assignments, api::parse_assignments(words));
  if (edit == Edit::kDelete && assignments.size() != 1) return fail("delete takes one ENTITY=NAME");
  if (edit == Edit::kReplace) {
    if (has_key(assignments, "JobId", 3) || has_key(assignments, "JobName", 4))
      return update_jobs(call, std::move(assignments));
    if (const auto steps = api::take_value(assignments, "StepId", 4))
      return update_steps(call, *steps, assignments);
    const bool names_other =
        has_key(assignments, "ReservationName", 3) || has_key(assignments, "PartitionName", 3);
    if (const auto hosts =
            names_other ? std::nullopt : api::take_value(assignments, "NodeName", 4)) {
      return update_nodes(call, *hosts, assignments);
    }
  }
  if (const auto name = api::take_value(assignments, "ReservationName", 3);
      name || is_of_reservation) {
    return change_reservation(call, edit, name.value_or(""), assignments);
  }
  if (const auto name = api::take_value(assignments, "PartitionName", 3))
    return change_partition(call, edit, *name, assignments);
  if (edit != Edit::kReplace)
    return fail("Only PartitionName= and ReservationName= can be created or deleted");
  if (const auto hosts = api::take_value(assignments, "Nodes", 5))
    return update_nodes(call, *hosts, assignments);
  return fail(
      "An update needs JobId=, JobName=, StepId=, NodeName=, PartitionName= or ReservationName=");
}

// Slurm prints two mistakes without the command's name.
template <Edit edit>
Result<> change(const VerbCall& call) {
  Result<> outcome = change_subject(call, edit);
  const int mistake = outcome ? 0 : outcome.error().system_code;
  if (mistake == api::kReasonIsMissing)
    return fail_bare("You must specify a reason when DOWNING or DRAINING a node. Request denied");
  if (mistake != api::kUnknownKey) return outcome;
  print_bare_error(outcome.error().message);
  return fail_bare("Request aborted");
}

Result<> version(const VerbCall& /*call*/) { return finish_with(slurm_version_line()); }

template <JobAction action>
Result<> act(const VerbCall& call) {
  return scontrol_act_on_jobs(call, action);
}

struct Verb {
  std::string_view name;
  size_t shortest;
  Result<> (*run)(const VerbCall&);
  bool has_document = false;
};

constexpr Verb kVerbs[] = {
    {"completing", 2, scontrol_completing},
    {"create", 2, change<Edit::kCreate>},
    {"delete", 3, change<Edit::kDelete>},
    {"help", 2, help},
    {"hold", 4, act<JobAction::kHold>},
    {"listjobs", 5, scontrol_list_jobs, true},
    {"listpids", 1, scontrol_list_pids, true},
    {"liststeps", 5, scontrol_list_steps, true},
    {"notify", 1, scontrol_notify},
    {"pidinfo", 3, scontrol_pid_info},
    {"ping", 3, scontrol_ping, true},
    {"reconfigure", 3, reconfigure},
    {"release", 3, act<JobAction::kRelease>},
    {"requeue", 3, act<JobAction::kRequeue>},
    {"requeuehold", 8, act<JobAction::kRequeueHeld>},
    {"resume", 3, act<JobAction::kResume>},
    {"setdebug", 2, scontrol_set_debug},
    {"show", 3, scontrol_show, true},
    {"suspend", 2, act<JobAction::kSuspend>},
    {"takeover", 8, take_over},
    {"token", 3, scontrol_token},
    {"top", 3, act<JobAction::kTop>},
    {"uhold", 2, act<JobAction::kUserHold>},
    {"update", 1, change<Edit::kReplace>},
    {"version", 4, version},
    {"wait_job", 2, scontrol_wait_job},
    {"write", 5, scontrol_write},
};

// Slurm's other verbs.
constexpr std::string_view kUnsupportedVerbs =
    "abort cancel_reboot errnumstr fsdampeningfactor getaddrs power reboot schedloglevel "
    "setdebugflags shutdown";

Result<> run_verb(api::Session& session, const CommandLine& line,
                  std::span<const std::string> words) {
  for (const Verb& verb : kVerbs) {
    if (!api::abbreviates(words.front(), verb.name, verb.shortest)) continue;
    if (wants_document(line) && !verb.has_document)
      return fail("{} has no --json or --yaml", verb.name);
    BH_TRY(verb.run({session, line, words.subspan(1)}));
    if (line.has("verbose") && !verb.has_document)
      print_message(format("{} has succeeded", verb.name));
    return {};
  }
  for (const std::string_view name : split_words(kUnsupportedVerbs)) {
    if (equals_ignoring_case(words.front(), name)) return fail("{} is not supported", name);
  }
  return fail_bare("invalid keyword: " + words.front());
}

// On a line of its own, an option's name turns it on, and its opposite off.
bool switch_option(CommandLine& line, std::string_view word) {
  constexpr std::pair<std::string_view, std::string_view> kOpposites[] = {
      {"all", "hide"},      {"hide", "all"}, {"quiet", "verbose"},
      {"verbose", "quiet"}, {"details", ""}, {"oneliner", ""}};
  for (const auto& pair : kOpposites) {
    if (!api::abbreviates(word, pair.first, 3) || api::abbreviates(word, "quit", 3)) continue;
    std::erase_if(line.flags,
                  [&](const CommandLine::Given& flag) { return flag.name == pair.second; });
    line.flags.push_back({pair.first});
    return true;
  }
  return false;
}

// Goes on after a verb that fails, but then fails in the end.
Result<> run_input(api::Session& session, CommandLine line) {
  Result<> outcome;
  std::string last_line;
  while (true) {
    BH_LET(const std::optional<std::string> text, prompt_for_line("scontrol: "));
    // A terminal has shown what was typed.
    if (!text || isatty(STDIN_FILENO) == 0) print(printable(text.value_or("")) + '\n');
    if (!text) return outcome;
    if (trim(*text) != "!!") last_line = *text;
    const Result<std::vector<std::string>> words = split_quoted(last_line);
    if (words && (words->empty() || switch_option(line, words->front()))) continue;
    if (words && (api::abbreviates(words->front(), "exit", 1) ||
                  api::abbreviates(words->front(), "quit", 4)))
      return outcome;
    const Result<> done = words ? run_verb(session, line, *words) : Failure(words.error());
    if (done) continue;
    if (!done.error().message.empty()) print_error("{}", done.error().message);
    outcome = already_reported();
  }
}

Result<> run_scontrol(const CommandLine& line) {
  api::Session session;
  BH_TRY(check_clusters_flag(session, line));
  return line.operands.empty() ? run_input(session, line) : run_verb(session, line, line.operands);
}

Catalogue catalogue() {
  CatalogueList verbs = catalogue_list("Verbs", kVerbs);
  for (const std::string_view name : split_words(kUnsupportedVerbs))
    verbs.fields.push_back({name, 0, "it is not supported"});
  const auto keys = [](std::string_view title, const std::vector<std::string_view>& names) {
    CatalogueList list{title};
    for (const std::string_view name : names) list.fields.push_back({name});
    return list;
  };
  return {verbs,
          show_entities(),
          keys("Keys of a job", api::job_edit_keys()),
          keys("Keys of a node", api::node_edit_keys()),
          keys("Keys of a partition", api::partition_edit_keys()),
          keys("Keys of a reservation", api::reservation_edit_keys())};
}

}  // namespace

Failure complain(const VerbCall& call, std::string_view before, const Refusal& refusal,
                 std::string_view after) {
  if (call.line.has("quiet")) return already_reported();
  for (const std::string_view line : split(refusal.detail, '\n')) print_bare_error(line);
  return fail_bare(format("{}{}{}", before, refusal.message.text, after));
}

constexpr Command kScontrolCommand{"scontrol", &kSyntax, run_scontrol, catalogue};

}  // namespace bulkhead::front::inline cli
