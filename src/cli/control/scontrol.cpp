#include <fcntl.h>

#include "base/fd.h"
#include "base/users.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/control/verbs.h"
#include "cli/listing/queries.h"
#include "cli/listing/selection.h"

namespace bulkhead {
namespace {

constexpr Flag kFlags[] = {
    {'a', "all", "", "show hidden partitions too", "SCONTROL_ALL"},
    kClustersFlag,
    {'d', "details", "", "show where a job runs, and which resources of a node are in use"},
    {'o', "oneliner", "", "show each record on one line"},
};

constexpr CommandSyntax kSyntax = {
    .operands = "VERB [ARGUMENT...]",
    .summary = R"(Shows and changes jobs and nodes.

  show job|node|partition|licenses [NAME]
  show config
  show hostnames|hostlist|hostlistsorted [HOSTS]
  hold|uhold|release|requeue|requeuehold JOB,...
  update JobId=JOB KEY=VALUE...    ArrayTaskThrottle, Comment, Dependency, JobName, Nice,
                                   Partition, Requeue, StartTime, TimeLimit
  update NodeName=HOSTS State=DRAIN|RESUME [Reason=TEXT]
  write batch_script JOB [FILE|-]
  ping
  version)",
    .example = "scontrol update JobId=1234 TimeLimit=2:00:00",
    .flags = kFlags,
    .unsupported = "federation future hide json local quiet sibling uid verbose yaml",
};

Result<> ping(const VerbCall& call) {
  call.session.set_patience(std::chrono::seconds(2));
  const auto cluster = call.session.ask<ClusterView>(ShowCluster{});
  std::string host = short_host_name();
  if (cluster) {
    for (const auto& [key, value] : cluster->settings) {
      if (key.starts_with("SlurmctldHost")) {
        host = value.substr(0, value.find('('));
        break;
      }
    }
  }
  print(format("Slurmctld(primary) at {} is {}\n", printable(host), cluster ? "UP" : "DOWN"));
  if (!cluster) return report_refusal("", cluster.error());
  return {};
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
  const JobId job = jobs.front().id;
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
    {"hold", 4, act<JobAction::kHold>},
    {"ping", 3, ping},
    {"release", 3, act<JobAction::kRelease>},
    {"requeue", 3, act<JobAction::kRequeue>},
    {"requeuehold", 8, act<JobAction::kRequeueHeld>},
    {"show", 3, scontrol_show},
    {"uhold", 2, act<JobAction::kUserHold>},
    {"update", 1, scontrol_update},
    {"version", 4, version},
    {"write", 5, write_script},
};

Result<> run_scontrol(const CommandLine& line) {
  if (line.operands.empty()) return fail("interactive use is not supported: see scontrol --help");
  for (const Verb& verb : kVerbs) {
    if (!abbreviates(line.operands.front(), verb.name, verb.shortest)) continue;
    Session session;
    BH_TRY(check_clusters_flag(session, line));
    return verb.run({session, line, std::span(line.operands).subspan(1)});
  }
  return fail("invalid or unsupported keyword: {}", line.operands.front());
}

}  // namespace

int scontrol_main(int argc, char** argv) {
  return run_with_flags(kSyntax, argc, argv, run_scontrol);
}

}  // namespace bulkhead
