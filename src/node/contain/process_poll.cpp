#include "node/contain/process_poll.h"

#include <algorithm>

#include "base/text.h"
#include "node/contain/processes.h"

namespace bulkhead::node::inline contain {

// One line for each cell: "CELL BYTES SHARED THREADS".
std::string poll_processes(const Cells& cells) {
  std::string figures;
  for (const auto& [id, cell] : cells.all()) {
    uint64_t bytes = 0;
    uint64_t shared = 0;
    uint64_t threads = 0;
    for (const pid_t pid : cells.processes(id)) {
      if (pid == getpid()) continue;
      bytes += proportional_footprint(pid, shared);
      threads += read_process(pid).value_or(ProcessInfo()).threads;
    }
    figures += format("{} {} {} {}\n", id, bytes, shared, threads);
  }
  return figures;
}

ProcessPoll parse_poll(std::string_view figures, const Cells& cells, uint64_t shared_bytes) {
  ProcessPoll poll;
  uint64_t unmapped = shared_bytes;
  for (const std::string_view line : split(trim(figures), '\n')) {
    const auto words = split_words(line);
    const auto number = [&](size_t i) { return parse_number<uint64_t>(words[i]).value_or(0); };
    if (words.size() != 4 || !cells.all().contains(number(0))) continue;
    poll.bytes += poll.bytes_of_cells[number(0)] = number(1);
    unmapped -= std::min(unmapped, number(2));
    poll.threads += number(3);
  }
  poll.bytes += unmapped;
  return poll;
}

}  // namespace bulkhead::node::inline contain
