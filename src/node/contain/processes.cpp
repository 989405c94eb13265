#include "node/contain/processes.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <map>

#include "base/files.h"
#include "base/scanning.h"
#include "base/text.h"

namespace bulkhead::node::inline contain {
namespace {

constexpr size_t kMostNamed = 5;

std::string proc_file(pid_t pid, std::string_view name) {
  return read_file(format("/proc/{}/{}", pid, name)).value_or("");
}

uint64_t kilobytes(std::string_view text, std::string_view key) {
  return keyed_number(text, key).value_or(0) * 1024;
}

// The kernel escapes a line break in the name, so a process cannot forge a line.
std::string_view status_line(std::string_view status, std::string_view key) {
  while (!status.empty()) {
    std::string_view line = take_piece(status, "\n");
    if (take_prefix(line, key) && take_prefix(line, ":\t")) return line;
  }
  return {};
}

std::vector<pid_t> listed_children(pid_t pid) {
  std::string listed;
  for (const std::string& thread : list_directory(format("/proc/{}/task", pid)))
    listed += " " + proc_file(pid, format("task/{}/children", thread));
  return pids_in(listed);
}

// For kernels that do not list a thread's children. Newest first, to catch a process that keeps
// forking and exiting.
std::map<pid_t, std::vector<pid_t>> children_by_scan() {
  std::map<pid_t, std::vector<pid_t>> children;
  const std::vector<std::string> names = list_directory("/proc");
  for (auto name = names.rbegin(); name != names.rend(); ++name) {
    const auto pid = parse_number<pid_t>(*name);
    if (const auto process = pid ? read_status(*pid) : std::nullopt)
      children[process->parent].push_back(*pid);
  }
  return children;
}

// In our PID namespace, then in each below it. Empty if the kernel has no such namespaces.
std::vector<pid_t> numbers_of_process(pid_t pid) {
  return pids_in(status_line(proc_file(pid, "status"), "NSpid"));
}

std::string describe_wait(const ProcessStatus& process, const std::string& place) {
  return format("{} (pid {}) waits in {}", process.name, process.pid,
                place.empty() || place == "0" ? format("state {}", process.state) : place);
}

template <class Describe>
std::string list_some(const std::vector<pid_t>& pids, Describe describe) {
  std::vector<std::string> items;
  for (size_t i = 0; i < std::min(pids.size(), kMostNamed); ++i) {
    if (const auto process = read_status(pids[i])) items.push_back(describe(*process));
  }
  std::string text = printable(join(items, ", "));
  if (pids.size() > kMostNamed) text += format(" and {} more", pids.size() - kMostNamed);
  return text;
}

}  // namespace

std::vector<pid_t> pids_in(std::string_view text) {
  std::vector<pid_t> pids;
  for (const std::string_view word : split_words(text)) {
    if (const pid_t pid = parse_number<pid_t>(word).value_or(0); pid > 0) pids.push_back(pid);
  }
  return pids;
}

std::optional<ProcessStatus> read_status(pid_t pid) {
  const std::string status = proc_file(pid, "status");
  const std::string_view state = status_line(status, "State");
  if (state.empty()) return std::nullopt;
  return ProcessStatus{pid, parse_number<pid_t>(status_line(status, "PPid")).value_or(0), state[0],
                       std::string(status_line(status, "Name")),
                       parse_number<uint64_t>(status_line(status, "Threads")).value_or(0)};
}

std::optional<ProcessInfo> read_process(pid_t pid) {
  const std::string stat = proc_file(pid, "stat");
  // The name may hold spaces and parentheses.
  const size_t open = stat.find('(');
  const size_t close = stat.rfind(')');
  if (open == std::string::npos || close == std::string::npos) return std::nullopt;
  const auto fields = split_words(std::string_view(stat).substr(close + 1));
  if (fields.size() < 20) return std::nullopt;
  // Numbered as in proc(5).
  const auto field = [&](size_t n) { return parse_number<uint64_t>(fields[n - 3]).value_or(0); };
  const uint64_t ticks = sysconf(_SC_CLK_TCK);
  ProcessInfo process{{.pid = pid,
                       .parent = static_cast<pid_t>(field(4)),
                       .state = fields[0][0],
                       .name = stat.substr(open + 1, close - open - 1),
                       .threads = field(20)}};
  process.user_cpu_us = (field(14) + field(16)) * 1'000'000 / ticks;
  process.system_cpu_us = (field(15) + field(17)) * 1'000'000 / ticks;
  process.major_faults = field(12) + field(13);
  process.start_uptime = static_cast<int64_t>(field(22) / ticks);
  return process;
}

DiskTraffic read_disk_traffic(pid_t pid) {
  const std::string io = proc_file(pid, "io");
  return {keyed_number(io, "read_bytes").value_or(0), keyed_number(io, "write_bytes").value_or(0)};
}

bool may_be_handling(pid_t pid, int signal) {
  constexpr std::string_view kCaught = "\nSigCgt:";
  const std::string status = proc_file(pid, "status");
  const size_t at = status.find(kCaught);
  if (at == std::string::npos || status.find("\nState:\tR") == std::string::npos) return false;
  const uint64_t caught = std::strtoull(status.c_str() + at + kCaught.size(), nullptr, 16);
  return ((caught >> (signal - 1)) & 1) != 0;
}

std::vector<pid_t> descendants_of(pid_t root, const std::vector<pid_t>& skipped) {
  const bool listed = exists("/proc/thread-self/children");
  auto scanned = listed ? std::map<pid_t, std::vector<pid_t>>() : children_by_scan();
  std::vector<pid_t> found{root};
  for (size_t i = 0; i < found.size(); ++i) {
    for (const pid_t child : listed ? listed_children(found[i]) : std::move(scanned[found[i]])) {
      if (std::ranges::find(skipped, child) == skipped.end()) found.push_back(child);
    }
  }
  found.erase(found.begin());
  return found;
}

std::optional<pid_t> find_descendant(pid_t root, pid_t number) {
  const size_t depth = numbers_of_process(root).size();
  if (depth <= 1) return number;
  for (const pid_t pid : descendants_of(root)) {
    const std::vector<pid_t> numbers = numbers_of_process(pid);
    if (numbers.size() >= depth && numbers[depth - 1] == number) return pid;
  }
  return std::nullopt;
}

void drop_zombies(std::vector<pid_t>& pids) {
  std::erase_if(pids, [](pid_t pid) {
    const auto process = read_status(pid);
    return !process || (process->state == 'Z' && process->threads <= 1);
  });
}

uint64_t private_footprint(pid_t pid) {
  const std::string status = proc_file(pid, "status");
  return kilobytes(status, "RssAnon") + kilobytes(status, "RssShmem") + kilobytes(status, "VmSwap");
}

uint64_t proportional_footprint(pid_t pid, uint64_t& of_which_shared) {
  const std::string totals = proc_file(pid, "smaps_rollup");
  if (keyed_number(totals, "Pss_Anon")) {
    of_which_shared += kilobytes(totals, "Pss_Shmem");
    return kilobytes(totals, "Pss_Anon") + kilobytes(totals, "Pss_Shmem");
  }
  // An older kernel does not split Pss, and another user's process hides it.
  const uint64_t footprint = private_footprint(pid);
  return keyed_number(totals, "Pss") ? std::min(footprint, kilobytes(totals, "Pss")) : footprint;
}

std::string name_processes(const std::vector<pid_t>& pids) {
  return list_some(pids, [](const ProcessStatus& process) { return process.name; });
}

std::string describe_states(const std::vector<pid_t>& pids) {
  return list_some(pids, [](const ProcessStatus& process) { return describe_wait(process, ""); });
}

std::string describe_waits(const std::vector<pid_t>& pids) {
  return list_some(pids, [](const ProcessStatus& process) {
    return describe_wait(process, proc_file(process.pid, "wchan"));
  });
}

void kill_descendants(const std::vector<pid_t>& skipped) {
  for (const pid_t pid : descendants_of(getpid(), skipped)) kill_with_group(pid);
}

bool reap_children() {
  pid_t pid = 0;
  while ((pid = waitpid(-1, nullptr, WNOHANG | __WALL)) > 0) {
  }
  return pid == 0;
}

void clear_descendants() {
  constexpr int kMostRounds = 400;
  constexpr useconds_t kPause = 5000;
  for (int round = 0; round < kMostRounds && reap_children(); ++round) {
    kill_descendants();
    usleep(kPause);
  }
}

void kill_with_group(pid_t pid) {
  // A signal to a group also reaches the child of a fork that is under way.
  const pid_t group = getpgid(pid);
  if (group > 1 && getsid(pid) != getsid(0)) kill(-group, SIGKILL);
  kill(pid, SIGKILL);
}

}  // namespace bulkhead::node::inline contain
