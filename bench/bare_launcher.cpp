// bulkhead-bare-launcher COUNT PROGRAM: runs the program COUNT times, eight at once, each time in
// the namespaces and cgroups of a job, made and removed for it. There is no queue, no metering and
// no record, so what it costs beyond xargs is the kernel's.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>

#include "base/text.h"
#include "base/units.h"
#include "node/contain/cgroup_limits.h"
#include "node/contain/namespaces.h"
#include "node/contain/node_tree.h"

namespace bulkhead {
namespace {

constexpr size_t kWorkers = 8;
constexpr uint64_t kJobMemory = 100 * kMebibyte;
constexpr uint64_t kJobProcesses = 1024;

[[noreturn]] void leave(const Result<>& outcome) {
  if (!outcome) fprintf(stderr, "bulkhead-bare-launcher: %s\n", outcome.error().message.c_str());
  _exit(outcome ? 0 : 1);
}

Result<> await_success(pid_t pid) {
  int status = 0;
  if (waitpid(pid, &status, 0) < 0) return fail_errno("cannot wait for a process");
  return status == 0 ? Result<>() : fail("a process has failed");
}

Result<> run_in(const node::Cgroup& job, const node::HostSettings& host, const char* program) {
  BH_TRY(job.make());
  BH_TRY(node::limit_memory(job, kJobMemory, std::nullopt));
  if (job.has(node::kPids)) BH_TRY(node::limit_processes(job, kJobProcesses));
  if (job.has(node::kCpuQuota)) BH_TRY(node::limit_cpu_time(job, 1));
  const node::Cgroup step = job.delegate(node::kMemory).child("batch", node::kMemory);
  BH_TRY(step.make());
  BH_LET(const pid_t pid, step.fork_into([](const Error& error) { leave(Failure(error)); }));
  if (pid != 0) return await_success(pid);
  if (!node::isolate({}, host).shm) leave(fail("cannot make a job's namespaces"));
  execl(program, program, nullptr);
  leave(fail_errno("cannot run {}", program));
}

Result<> work(const node::Cgroup& jobs, size_t first, size_t count, const char* program) {
  const node::HostSettings host = node::HostSettings::read();
  for (size_t number = first; number < count; number += kWorkers) {
    const node::Cgroup job = jobs.child(std::to_string(number));
    BH_TRY(run_in(job, host, program));
    job.remove();
  }
  return {};
}

Result<> launch(int argc, char** argv) {
  const auto count = argc == 3 ? parse_number<size_t>(argv[1]) : std::nullopt;
  if (!count) return fail("usage: bulkhead-bare-launcher COUNT PROGRAM");
  const node::NodeTree tree = node::NodeTree::make(format("bulkhead-bare-{}", getpid()), false);
  Result<> outcome =
      tree.jobs.has(node::kMemory) ? Result<>() : fail("cannot make memory cgroups here");
  size_t started = 0;
  while (outcome && started < kWorkers) {
    const pid_t pid = fork();
    if (pid == 0) leave(work(tree.jobs, started, *count, argv[2]));
    if (pid < 0) outcome = fail_errno("cannot start a process");
    if (pid > 0) ++started;
  }
  for (; started > 0; --started) {
    if (Result<> worked = await_success(-1); !worked) outcome = std::move(worked);
  }
  tree.root.remove();
  return outcome;
}

}  // namespace
}  // namespace bulkhead

int main(int argc, char** argv) { bulkhead::leave(bulkhead::launch(argc, argv)); }
