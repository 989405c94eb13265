// The `bulkhead` command.
#include <string_view>

#include "base/fd.h"
#include "front/console/console.h"
#include "front/manage/check.h"
#include "front/manage/children.h"
#include "front/manage/doctor.h"
#include "front/manage/enable.h"
#include "front/manage/job_commands.h"
#include "front/manage/ledger.h"
#include "front/manage/options.h"
#include "front/manage/store_commands.h"
#include "front/manage/up.h"

namespace bulkhead::front::inline manage {
namespace {

// Returns the exit status.
Result<int> dispatch_subcommand(const Arguments& arguments) {
  const std::string& name = arguments.subcommand;
  const SiteOptions& site = arguments.site;
  const std::vector<std::string>& words = arguments.command;
  if (name == "run") return run_contained(arguments.run, words);
  if (arguments.enable) return words.empty() ? run_enable(site) : fail("--enable takes no command");
  if (name == "up") return words.empty() ? run_up(site) : run_up_for(site, words);
  if (!words.empty()) return fail("{} takes no command", name);
  if (arguments.disable) return run_disable(site.state);
  if (name == "down") return run_down(site.state, arguments.keep_jobs);
  if (name == "check") return run_check(site.conf, arguments.json);
  if (name == "why") return run_why(state_to_ask(site.state), arguments.job);
  if (arguments.html == "true") return run_html_report(site.state, arguments.job, arguments.file);
  if (!arguments.html.empty()) {
    return arguments.file.empty() ? run_html_report(site.state, arguments.job, arguments.html)
                                  : fail("give the page's FILE once");
  }
  if (name == "report") return run_report_here(site.state, arguments.job, arguments.json);
  if (name == "purge") return run_purge(site, arguments.before, arguments.archive);
  if (name == "backup") return run_backup(site.state, arguments.file);
  if (name == "restore" || name == "copy-store") return run_copy_store(site, arguments.file);
  if (name == "accept-loss") return run_accept_loss(site);
  if (name == "import") return run_import(site, arguments.file, arguments.job_files);
  if (name == "doctor") return run_doctor(arguments.json);
  if (name == "ledger") return run_ledger(site.state, arguments.node, arguments.json);
  if (name == "keygen") return run_keygen(site.conf, arguments.file);
  return name == "agent" ? run_agent(site, arguments.agent) : run_controller(site);
}

}  // namespace
}  // namespace bulkhead::front::inline manage

int main(int argc, char** argv) {
  using namespace bulkhead;
  using namespace bulkhead::front;
  ensure_standard_streams();
  for (const OwnProgram& own : kOwnPrograms) {
    if (argc < 2 || std::string_view(argv[1]) != own.subcommand) continue;
    print_error("{}", become_own_program(own.program, {argv + 2, argv + argc}).message);
    return 1;
  }
  const auto arguments = parse_arguments(argc, argv);
  if (!arguments) return arguments.error();
  const std::string& name = arguments->subcommand;
  if (name == "run" || name == "up" || name == "doctor") move_to_delegated_scope(argc, argv);
  const Result<int> status = dispatch_subcommand(*arguments);
  if (status) return flush_output() ? *status : 1;
  print_error("{}", status.error().message);
  return name == "run" ? kRunFailure : 1;
}
