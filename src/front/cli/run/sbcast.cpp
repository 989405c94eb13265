#include <sys/stat.h>

#include "base/files.h"
#include "base/progress.h"
#include "base/text.h"
#include "front/cli/commands.h"
#include "front/cli/listing/command_line.h"
#include "front/cli/run/running_job.h"
#include "front/console/console.h"

namespace bulkhead::front::inline cli {
namespace {

constexpr Flag kFlags[] = {
    {'j', "jobid", "JOB[.STEP]", "copy to this job's or step's nodes", "SLURM_JOB_ID"},
    {'f', "force", "", "replace a file that exists", "SBCAST_FORCE"},
    {'p', "preserve", "", "keep the file's times, as well as its mode", "SBCAST_PRESERVE"},
    {'t', "timeout", "SECONDS", "wait no longer than this", "SBCAST_TIMEOUT"},
    {'v', "verbose", "", "list the options, and name each copy"},
    {'C', "compress", "[TYPE]", "no effect: the file goes to each node as it is"},
    {'F', "treewidth fanout", "COUNT", "no effect, likewise"},
    {'s', "size", "SIZE", "no effect, likewise"},
};

constexpr CommandSyntax kSyntax{
    "SOURCE DESTINATION", "Copies a file to each node of a running job, as the job's owner.",
    "sbcast input.dat /dev/shm/input.dat", kFlags, "exclude send-libs no-allocation nodelist"};

Result<Instant> read_deadline(const CommandLine& line) {
  const auto seconds = parse_number<uint32_t>(line.value("timeout").value_or("0"));
  if (!seconds) return fail("--timeout takes a number of seconds");
  return *seconds == 0 ? kNever : SteadyClock::now() + std::chrono::seconds(*seconds);
}

void describe_copy(const CommandLine& line, int file, const std::string& path) {
  auto values = option_values(kSyntax, line);
  values.emplace_back("source", line.operands[0]);
  values.emplace_back("dest", path);
  if (struct stat status{}; fstat(file, &status) == 0) {
    values.emplace_back("modes", format("{:o}", status.st_mode));
    values.emplace_back("bytes", std::to_string(status.st_size));
  }
  for (const auto& [name, value] : values) print_message(format("{:<10} = {}", name, value));
}

Result<> broadcast(const CommandLine& line) {
  if (line.operands.size() != 2)
    return fail("Need two file names, have {} names", line.operands.size());
  const auto name = line.value("jobid");
  if (!name) {
    return fail(
        "Need a job id to run this command.  Run from within a Slurm job or use the --jobid "
        "option.");
  }
  for (const char* option : {"compress", "treewidth", "size"}) {
    if (line.has(option) && errors_go_to_terminal())
      print_message(format("warning: --{} has no effect", option));
  }
  BH_LET(const Instant deadline, read_deadline(line));
  const std::string& source = line.operands[0];
  BH_LET(const Fd file, open_regular_file(source));
  BH_LET(const std::string here, current_directory());
  std::string path = resolve_path(here, line.operands[1]);
  if (line.operands[1].ends_with('/')) path = resolve_path(path, base_name(source));
  if (line.has("verbose")) describe_copy(line, file.get(), path);

  api::Session session;
  const auto found = find_running_job(session, *name);
  if (!found) return fail("Slurm job {} lookup error: {}", *name, found.error().message.text);
  const auto copy_to = [&](const Job& job, const std::vector<NodeShare>& shares) {
    std::vector<FileDelivery> deliveries;
    for (const NodeShare& share : shares) {
      deliveries.push_back({share.node, {path, line.has("force"), line.has("preserve")}});
      if (line.has("verbose"))
        print_message(format("copying {} to {}:{}", source, share.node, path));
    }
    const ProgressLine progress(format("Copying {} to {} node{}", source, deliveries.size(),
                                       deliveries.size() == 1 ? "" : "s"));
    const auto errors = deliver_file(session, attempt_of(job), file.get(), deliveries, deadline);
    const std::string denial = access_denied().message.text;
    if (!errors.empty() && errors.front().ends_with(denial)) {
      print_error("Slurm job {} lookup error: Invalid user id", *name);
      return false;
    }
    for (const std::string& error : errors) print_error("{}", error);
    return errors.empty();
  };
  bool all_arrived = copy_to(found->job, found->step ? found->step->shares : shares_of(found->job));
  for (const Job& companion : found->companions)
    all_arrived &= copy_to(companion, shares_of(companion));
  return all_arrived ? Result<>() : already_reported();
}

}  // namespace

constexpr Command kSbcastCommand{"sbcast", &kSyntax, broadcast};

}  // namespace bulkhead::front::inline cli
