#include <fcntl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/users.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/control/prompt.h"
#include "cli/control/verbs.h"
#include "cli/json/envelope.h"
#include "cli/listing/queries.h"
#include "cli/listing/selection.h"

namespace bulkhead {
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
    {'v', "verbose", "", "say when a verb has succeeded"},
    kYamlFlag,
};

constexpr CommandSyntax kSyntax = {
    .operands = "[VERB [ARGUMENT...]]",
    .summary = R"(Shows and changes jobs, nodes, partitions and reservations.
Without a verb, it reads one from each line of standard input.

  show job|step|node|partition|reservation|licenses [NAME]
  show config
  show hostnames|hostlist|hostlistsorted [HOSTS]
  hold|uhold|release|requeue|requeuehold|suspend|resume|top JOB,...|JobName=NAME
  update JobId=JOB|JobName=NAME KEY=VALUE...
  update NodeName=HOSTS [State=DOWN|DRAIN|RESUME] [Reason=TEXT] [KEY=VALUE...]
  create|update|delete PartitionName=NAME [KEY=VALUE...]
  create|update|delete ReservationName=NAME [KEY=VALUE...]
  write batch_script JOB [FILE|-]
  completing
  ping
  reconfigure
  version

The keys are those that "show" prints.)",
    .example = "scontrol update JobId=1234 TimeLimit=2:00:00",
    .flags = kFlags,
    .unsupported = "uid",
};

Result<> ping(const VerbCall& call) {
  Session session(call.session.state_directory());
  session.set_patience(std::chrono::seconds(2));
  const Instant start = SteadyClock::now();
  const auto cluster = session.ask<ClusterView>(ShowCluster{.without_nodes = true});
  const auto latency =
      std::chrono::duration_cast<std::chrono::microseconds>(SteadyClock::now() - start);
  std::string host = short_host_name();
  for (const auto& [key, value] : cluster ? cluster->settings : std::vector<Setting>()) {
    if (!key.starts_with("SlurmctldHost")) continue;
    host = value.substr(0, value.find('('));
    break;
  }
  const std::string_view state = cluster ? "UP" : "DOWN";
  if (wants_document(call.line)) {
    BH_LET(Document document, open_document(call.line));
    document.open_list("pings");
    document.open_object();
    document.text("hostname", host);
    document.text("pinged", state);
    document.flag("responding", cluster.has_value());
    document.number("latency", latency.count());
    document.text("mode", "primary");
    document.flag("primary", true);
    document.close();
    document.close();
    finish_document(document, call.line, cluster ? cluster->name : "");
  } else {
    print(format("Slurmctld(primary) at {} is {}\n", printable(host), state));
  }
  if (!cluster) return report_refusal("", cluster.error());
  return {};
}

Result<> completing(const VerbCall& call) {
  BH_LET(const JobPage queue,
         fetch_queue(call.session, {.filter = {.states = {JobState::kCompleting}}}));
  for (const JobView& view : queue.jobs) {
    const Job& job = view.job;
    if (!job.run) continue;
    std::vector<NodeShare> shares = job.run->shares;
    std::erase_if(shares, [](const NodeShare& share) { return share.released; });
    const int64_t seconds = job.end_time != 0 ? std::max<int64_t>(0, queue.now - job.end_time) : 0;
    print(format("JobId={} EndTime={} CompletingTime={} Nodes(COMPLETING)={}\n", job.id,
                 time_cell(job.end_time, "Unknown").text, long_duration_cell(seconds).text,
                 folded_nodes(shares)));
  }
  return {};
}

Result<> reconfigure(const VerbCall& call) {
  return send_change(call, UpkeepRequest{Reconfigure{}}, "slurm_reconfigure error: ");
}

Result<> help(const VerbCall& /*call*/) {
  print_help(kSyntax);
  return {};
}

bool has_key(Assignments assignments, std::string_view key, size_t shortest) {
  return take_value(assignments, key, shortest).has_value();
}

// A job may name its reservation, and both may name a partition, so the order matters.
template <Edit edit>
Result<> change(const VerbCall& call) {
  std::span<const std::string> words = call.words;
  const bool is_of_reservation =
      edit == Edit::kCreate && !words.empty() && abbreviates(words[0], "ReservationName", 3);
  const bool is_of_partition =
      edit == Edit::kCreate && !words.empty() && abbreviates(words[0], "PartitionName", 3);
  // "create reservation KEY=VALUE..." needs no name.
  if ((is_of_reservation || is_of_partition) &&
      (words.size() == 1 || words[1].find('=') != std::string::npos)) {
    words = words.subspan(1);
  }
  BH_LET(Assignments assignments, parse_assignments(words));
  if (edit == Edit::kDelete && assignments.size() != 1) return fail("delete takes one ENTITY=NAME");
  if (edit == Edit::kReplace) {
    if (has_key(assignments, "JobId", 3) || has_key(assignments, "JobName", 4)) {
      return update_jobs(call, std::move(assignments));
    }
    const bool names_other =
        has_key(assignments, "ReservationName", 3) || has_key(assignments, "PartitionName", 3);
    if (const auto hosts = names_other ? std::nullopt : take_value(assignments, "NodeName", 4)) {
      return update_nodes(call, *hosts, assignments);
    }
  }
  if (const auto name = take_value(assignments, "ReservationName", 3); name || is_of_reservation) {
    return change_reservation(call, edit, name.value_or(""), assignments);
  }
  if (const auto name = take_value(assignments, "PartitionName", 3)) {
    return change_partition(call, edit, *name, assignments);
  }
  if (edit != Edit::kReplace)
    return fail("Only PartitionName= and ReservationName= can be created or deleted");
  if (const auto hosts = take_value(assignments, "Nodes", 5))
    return update_nodes(call, *hosts, assignments);
  return fail("An update needs JobId=, JobName=, NodeName=, PartitionName= or ReservationName=");
}

Result<> version(const VerbCall& /*call*/) {
  print_slurm_version();
  return {};
}

Result<> write_script(const VerbCall& call) {
  const auto words = call.words;
  if (words.size() < 2 || words.size() > 3 || !abbreviates(words[0], "batch_script", 5)) {
    return fail("only \"write batch_script JOB [FILE]\" is supported");
  }
  BH_LET(const std::vector<JobSelector> jobs, parse_job_selectors(words[1]));
  if (jobs.size() != 1) return fail("Invalid job id: {}", words[1]);
  JobId job = jobs.front().id;
  if (jobs.front().tasks) {
    BH_LET(const JobPage queue,
           fetch_queue(call.session, {.filter = {.jobs = jobs}, .with_recently_ended = true}));
    if (!queue.jobs.empty()) job = queue.jobs.front().job.id;
  }
  const auto script = call.session.ask<Script>(ReadScript{job});
  if (!script) return report_refusal("job script retrieval failed", script.error());
  const std::string path = words.size() == 3 ? words[2] : format("slurm-{}.sh", job);
  if (path == "-") {
    print(script->text);
    return {};
  }
  BH_LET(const Fd file, open_file(path, O_WRONLY | O_CREAT | O_TRUNC, 0666));
  if (const auto written = write_all(file.get(), script->text); !written) {
    return fail("{}: {}", path, written.error().message);
  }
  print(format("batch script for job {} written to {}\n", job, printable(path)));
  return {};
}

template <JobAction action>
Result<> act(const VerbCall& call) {
  return scontrol_act_on_jobs(call, action);
}

struct Verb {
  std::string_view name;
  size_t shortest;
  Result<> (*run)(const VerbCall&);
};

constexpr Verb kVerbs[] = {
    {"completing", 2, completing},
    {"create", 2, change<Edit::kCreate>},
    {"delete", 3, change<Edit::kDelete>},
    {"help", 2, help},
    {"hold", 4, act<JobAction::kHold>},
    {"ping", 3, ping},
    {"reconfigure", 3, reconfigure},
    {"release", 3, act<JobAction::kRelease>},
    {"requeue", 3, act<JobAction::kRequeue>},
    {"requeuehold", 8, act<JobAction::kRequeueHeld>},
    {"resume", 3, act<JobAction::kResume>},
    {"show", 3, scontrol_show},
    {"suspend", 2, act<JobAction::kSuspend>},
    {"top", 3, act<JobAction::kTop>},
    {"uhold", 2, act<JobAction::kUserHold>},
    {"update", 1, change<Edit::kReplace>},
    {"version", 4, version},
    {"write", 5, write_script},
};

// Slurm's other verbs.
constexpr std::string_view kUnsupportedVerbs =
    "abort cancel_reboot errnumstr fsdampeningfactor getaddrs listjobs listpids liststeps notify "
    "pidinfo power reboot schedloglevel setdebug setdebugflags shutdown takeover token wait_job";

Result<> run_verb(Session& session, const CommandLine& line, std::span<const std::string> words) {
  for (const Verb& verb : kVerbs) {
    if (!abbreviates(words.front(), verb.name, verb.shortest)) continue;
    if (wants_document(line) && verb.run != scontrol_show && verb.run != ping) {
      return fail("--json and --yaml are only for show and ping");
    }
    BH_TRY(verb.run({session, line, words.subspan(1)}));
    if (line.has("verbose")) print_message(format("{} has succeeded", verb.name));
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
    if (!abbreviates(word, pair.first, 3) || abbreviates(word, "quit", 3)) continue;
    std::erase_if(line.flags,
                  [&](const CommandLine::Given& flag) { return flag.name == pair.second; });
    line.flags.push_back({pair.first});
    return true;
  }
  return false;
}

// Goes on after a verb that fails, but then fails in the end.
Result<> run_input(Session& session, CommandLine line) {
  Result<> outcome;
  while (true) {
    BH_LET(const std::optional<std::string> text, prompt_for_line("scontrol: "));
    // A terminal has shown what was typed.
    if (!text || isatty(STDIN_FILENO) == 0) print(printable(text.value_or("")) + '\n');
    if (!text) return outcome;
    const Result<std::vector<std::string>> words = split_quoted(*text);
    if (words && (words->empty() || switch_option(line, words->front()))) continue;
    if (words && (abbreviates(words->front(), "exit", 1) || abbreviates(words->front(), "quit", 4)))
      return outcome;
    const Result<> done = words ? run_verb(session, line, *words) : Failure(words.error());
    if (done) continue;
    if (!done.error().message.empty()) print_error("{}", done.error().message);
    outcome = already_reported();
  }
}

Result<> run_scontrol(const CommandLine& line) {
  Session session;
  BH_TRY(check_clusters_flag(session, line));
  return line.operands.empty() ? run_input(session, line) : run_verb(session, line, line.operands);
}

}  // namespace

CatalogueEntry scontrol_catalogue() {
  CatalogueList verbs = catalogue_list("Verbs", kVerbs);
  for (const std::string_view name : split_words(kUnsupportedVerbs)) {
    verbs.fields.push_back({name, 0, "it is not supported"});
  }
  return {"scontrol",
          &kSyntax,
          {verbs, show_entities(), job_keys(), node_keys(), partition_keys(), reservation_keys()}};
}

int scontrol_main(int argc, char** argv) {
  return run_with_flags(kSyntax, argc, argv, run_scontrol);
}

}  // namespace bulkhead
