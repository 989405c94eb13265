#include "front/manage/options.h"

#include <CLI/CLI.hpp>
#include <algorithm>

#include "base/version.h"
#include "front/console/console.h"

namespace bulkhead::front::inline manage {
namespace {

constexpr int kUsageStatus = 2;

CLI::App* add_command(CLI::App& app, const char* name, const char* purpose, const char* example) {
  return app.add_subcommand(name, purpose)->footer(std::string("Example: ") + example);
}

CLI::Option* add_value(CLI::App* command, const char* names, const char* kind, auto& target,
                       const char* help) {
  return command->add_option(names, target, help)->type_name(kind);
}

void add_state_option(CLI::App* command, Arguments& arguments) {
  add_value(command, "--state", "DIR", arguments.site.state, "The cluster's state directory");
}

void add_site_options(CLI::App* command, Arguments& arguments) {
  add_state_option(command, arguments);
  add_value(command, "--conf", "FILE", arguments.site.conf,
            "A slurm.conf (default: the one used last; else, except for up, $SLURM_CONF or "
            "/etc/slurm/slurm.conf; else this machine)");
  add_value(command, "--waive", "KEY", arguments.site.waived,
            "Start although this key restricts access and is unsupported")
      ->delimiter(',');
}

void add_run_options(CLI::App* command, RunOptions& run) {
  const auto add_limit = [&](const std::string& names, const char* value, const char* help) {
    const std::string name = names.substr(names.find("--"));
    const auto note = [&run, name](const std::string& text) {
      run.limits.push_back(name + "=" + text);
    };
    command->add_option_function<std::string>(names, note, help)->type_name(value);
  };
  add_limit("--mem", "SIZE", "Memory (default: what the machine can spare)");
  add_limit("--mem-per-cpu", "SIZE", "Memory for each CPU");
  add_limit("-c,--cpus-per-task", "N", "CPUs (default: all)");
  add_limit("-n,--ntasks", "N", "Multiplies the CPUs; the command still runs once");
  add_limit("-t,--time", "TIME", "Time limit, such as 90 or 1:30:00");
  add_limit("--signal", "SIG[@SECONDS]", "Sent this long before the time limit");
  add_limit("--guard-signal", "SIG", "Sent before the guard kills");
  add_limit("--retry-mem", "FACTOR[:COUNT]",
            "Run again with more memory after a kill at the limit");
  command->add_flag_callback(
      "--host-ipc", [&run] { run.limits.emplace_back("--host-ipc"); },
      "Share the host's IPC namespace and /dev/shm");
  command->add_flag("--no-user-namespace", run.no_user_namespace,
                    "Without root: keep sudo, ssh and FUSE working, but not the IPC namespace");
  command->add_option("--guard", run.guard, "What to do about thrashing")
      ->check(CLI::IsMember({"kill", "warn", "off"}));
  add_value(command, "--report", "FILE", run.report, "Write the outcome and usage as JSON");
  command->prefix_command();
}

void describe_job_commands(CLI::App& app, Arguments& arguments) {
  CLI::App* why =
      add_command(app, "why", "Say why a job waits, or why it ended", "bulkhead why 1234");
  CLI::App* report =
      add_command(app, "report", "Show what a job used over time, against what it asked for",
                  "bulkhead report 1234");
  report->add_flag("--json", arguments.json, "Print JSON");
  report
      ->add_flag("--html", arguments.html,
                 "Write a page that stands alone, to FILE or standard output")
      ->excludes("--json");
  for (CLI::App* command : {why, report}) {
    add_state_option(command, arguments);
    command->add_option("JOB", arguments.job, "A job, or a task such as 1234_5")->required();
  }
  report->add_option("FILE", arguments.file, "Where the page goes")->needs("--html");
}

void describe_store_commands(CLI::App& app, Arguments& arguments) {
  CLI::App* purge = add_command(app, "purge", "Remove old jobs from the history",
                                "bulkhead purge --before now-52weeks --archive old.db");
  add_state_option(purge, arguments);
  add_value(purge, "--before", "TIME", arguments.before, "Remove the jobs that ended before this")
      ->required();
  add_value(purge, "--archive", "FILE", arguments.archive,
            "Keep them in this store, which is made or added to");
  CLI::App* backup = add_command(app, "backup", "Have the controller write a copy of its store",
                                 "bulkhead backup /var/backups/bulkhead.db");
  add_state_option(backup, arguments);
  backup->add_option("FILE", arguments.file, "A new file, on the controller's host")->required();
  CLI::App* restore = add_command(app, "restore", "Fill an empty store from a backup",
                                  "bulkhead restore /var/backups/bulkhead.db");
  add_site_options(restore, arguments);
  restore->add_option("FILE", arguments.file, "What 'bulkhead backup' wrote")->required();
  CLI::App* copy = add_command(app, "copy-store",
                               "Copy a stopped cluster to the store that its configuration names",
                               "bulkhead copy-store --conf slurm.conf");
  add_site_options(copy, arguments);
  add_value(copy, "--from", "FILE", arguments.file,
            "An SQLite store (default: the state directory's)");
  add_site_options(
      add_command(app, "accept-loss", "Go on with a store that is empty, out of date or damaged",
                  "bulkhead accept-loss"),
      arguments);
  CLI::App* importer = add_command(app, "import", "Bring accounts and job history over from Slurm",
                                   "bulkhead import --accounts site.cfg --jobs jobs.txt");
  add_site_options(importer, arguments);
  add_value(importer, "--accounts", "FILE", arguments.file, "A file from sacctmgr dump");
  add_value(importer, "--jobs", "FILE", arguments.job_files,
            "The output of sacct -aDP, plain or gzip; oldest file first");
}

void describe_host_commands(CLI::App& app, Arguments& arguments) {
  add_site_options(add_command(app, "controller", "Run the controller in the foreground",
                               "bulkhead controller --conf slurm.conf"),
                   arguments);
  CLI::App* agent = add_command(app, "agent", "Run this host's agent in the foreground",
                                "bulkhead agent --controller head");
  add_site_options(agent, arguments);
  AgentChoices& choices = arguments.agent;
  add_value(agent, "-N,--node", "NAME", choices.node,
            "The node's name (default: by the host's name)");
  add_value(agent, "--controller", "HOST[:PORT]", choices.controllers,
            "Join this controller; without --conf, fetch the configuration from it")
      ->delimiter(',');
  add_value(agent, "--key", "FILE", choices.key_file, "The cluster key");
  add_value(agent, "--slurm-user", "USER", choices.slurm_user, "Whom to trust besides root");
  add_value(agent, "--munge-socket", "FILE", choices.munge_socket, "Where munged listens");
  CLI::App* keygen =
      add_command(app, "keygen", "Make the key by which a cluster's hosts trust each other",
                  "bulkhead keygen /etc/slurm/bulkhead.key");
  keygen->add_option("FILE", arguments.file, "Where to write it (default: beside slurm.conf)");
  add_value(keygen, "--conf", "FILE", arguments.site.conf,
            "A slurm.conf (default: /etc/slurm/slurm.conf)");
}

void describe_commands(CLI::App& app, Arguments& arguments) {
  app.set_version_flag("-V,--version", format("bulkhead {}", bulkhead_version()));
  app.require_subcommand(0, 1);
  app.footer("Example: bulkhead up");
  CLI::App* up =
      add_command(app, "up", "Start a cluster on this machine; with -- CMD, only for CMD",
                  "bulkhead up -- sbatch --wait job.sh");
  add_site_options(up, arguments);
  up->add_flag(
      "--user-namespaces", arguments.site.user_namespaces,
      "Without root: give jobs their own IPC namespace, at the cost of sudo, ssh and FUSE");
  up->add_flag("--enable", arguments.enable,
               "Have systemd keep it running after logout, and start it at boot");
  CLI::App* down =
      add_command(app, "down", "Stop the cluster and cancel its running jobs", "bulkhead down");
  add_state_option(down, arguments);
  down->add_flag("--keep-jobs", arguments.keep_jobs, "Let running jobs go on, as for an upgrade");
  down->add_flag("--disable", arguments.disable, "Also undo 'up --enable'")
      ->excludes("--keep-jobs");
  add_run_options(add_command(app, "run", "Run one command in a compartment, with no cluster",
                              "bulkhead run --mem=2G -c 4 -- make -j4"),
                  arguments.run);
  CLI::App* check =
      add_command(app, "check", "Read a configuration, and say how far it is supported",
                  "bulkhead check /etc/slurm/slurm.conf");
  check->add_option("FILE", arguments.site.conf, "A slurm.conf")->required();
  CLI::App* doctor = add_command(
      app, "doctor", "Say which guarantees hold here, and how to get the rest", "bulkhead doctor");
  CLI::App* ledger = add_command(app, "ledger", "Show the node's kernel memory, lazy against lost",
                                 "bulkhead ledger");
  add_state_option(ledger, arguments);
  for (CLI::App* command : {check, doctor, ledger})
    command->add_flag("--json", arguments.json, "Print JSON");
  describe_job_commands(app, arguments);
  describe_store_commands(app, arguments);
  for (const OwnProgram& own : kOwnPrograms) app.add_subcommand(own.subcommand, own.purpose);
  add_value(ledger, "-N,--node", "NAME", arguments.node, "The node's name");
  describe_host_commands(app, arguments);
}

}  // namespace

tl::expected<Arguments, int> parse_arguments(int argc, char** argv) {
  Arguments arguments;
  std::vector<std::string>& words = arguments.command;
  char** const divider = std::find(argv, argv + argc, std::string_view("--"));
  if (divider != argv + argc) words.assign(divider + 1, argv + argc);
  CLI::App app("Bulkhead, a workload manager with Slurm's commands.", "bulkhead");
  describe_commands(app, arguments);
  try {
    app.parse(static_cast<int>(divider - argv), argv);
  } catch (const CLI::ParseError& error) {
    return tl::unexpected(app.exit(error) == 0 ? 0 : kUsageStatus);
  }
  if (app.get_subcommands().empty()) {
    fputs(app.help().c_str(), stderr);
    return tl::unexpected(kUsageStatus);
  }
  const CLI::App& command = *app.get_subcommands().front();
  arguments.subcommand = command.get_name();
  // Without "--", the command of `run` starts at the first word that is no option.
  const std::vector<std::string> rest = command.remaining();
  if (arguments.subcommand == "run" && !rest.empty()) {
    if (rest.front().starts_with('-')) {
      print_error("run has no option '{}'; 'bulkhead run --help' lists them", rest.front());
      return tl::unexpected(kRunFailure);
    }
    words.assign(argv + argc - rest.size() - (words.empty() ? 0 : words.size() + 1), argv + argc);
  }
  return arguments;
}

}  // namespace bulkhead::front::inline manage
