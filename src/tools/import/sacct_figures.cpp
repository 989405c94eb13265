#include "tools/import/sacct_figures.h"

#include <algorithm>
#include <numeric>

#include "base/hostlist.h"
#include "base/text.h"

namespace bulkhead::tools::inline importer {
namespace {

constexpr uint32_t kMostImportedCpus = 10'000'000;

// "12:34.567" or "1-02:03:04"
Result<std::optional<uint64_t>> read_cpu_time(const SacctCell& cell) {
  if (cell.text.empty() || cell.text == "INVALID") return std::nullopt;
  const size_t dot = std::min(cell.text.find('.'), cell.text.size());
  BH_LET(const int64_t seconds, read_duration({cell.name, cell.text.substr(0, dot)}, 1));
  const auto milliseconds =
      dot == cell.text.size() ? 0U : parse_number<uint32_t>(cell.text.substr(dot + 1));
  if (!milliseconds || *milliseconds > 999) return unreadable(cell, "a time such as 01:02.345");
  return seconds * 1'000'000 + *milliseconds * 1000;
}

// "1234K", "1.50G", or plain bytes
Result<std::optional<uint64_t>> read_bytes(const SacctCell& cell) {
  if (cell.text.empty()) return std::nullopt;
  const size_t unit = std::string_view("KMGTP").find(cell.text.back());
  const bool has_unit = unit != std::string_view::npos;
  const double bytes =
      parse_number<double>(cell.text.substr(0, cell.text.size() - has_unit)).value_or(-1) *
      static_cast<double>(has_unit ? uint64_t{1024} << (10 * unit) : 1);
  if (!(bytes >= 0 && bytes < 1.8e19)) return unreadable(cell, "a size");
  return static_cast<uint64_t>(bytes);
}

// The first shares get the remainder.
uint64_t part_of(uint64_t total, size_t index, size_t parts) {
  return total / parts + (index < total % parts ? 1 : 0);
}

std::optional<JobState> state_named(std::string_view name) {
  if (name == "BOOT_FAIL") return JobState::kNodeFail;
  if (name == "REVOKED") return JobState::kCancelled;
  if (name == "RESIZING") return JobState::kRequeued;
  for (const JobState state : all_job_states()) {
    if (name == state_name(state)) return state;
  }
  return std::nullopt;
}

}  // namespace

// sacct gives totals, which are spread evenly over the nodes.
Result<std::vector<NodeShare>> read_sacct_shares(const SacctTable& table) {
  const SacctCell list = table.cell({"NodeList"});
  auto names = list.text.empty() || list.text == "None assigned" ? std::vector<std::string>()
                                                                 : expand_hostlist(list.text);
  if (!names) return unreadable(list, "a list of nodes");
  BH_LET(const uint32_t counted, read_count(table.cell({"AllocNodes", "NNodes"})));
  if (names->empty()) names->resize(std::clamp<size_t>(counted, 1, kMostHosts), "unknown");
  const SacctCell tres = table.cell({"AllocTRES"});
  SacctCell cpu_cell = table.cell({"AllocCPUS", "NCPUS"});
  if (cpu_cell.text.empty()) cpu_cell = {"cpu", tres_amount(tres.text, "cpu")};
  BH_LET(const uint32_t cpus, read_count(cpu_cell));
  if (cpus > kMostImportedCpus) return unreadable(cpu_cell, format("up to {}", kMostImportedCpus));
  BH_LET(const uint32_t tasks, read_count(table.cell({"NTasks"})));
  Resources total;
  BH_TRY(read_tres(tres, 1, total));
  std::vector<NodeShare> shares;
  for (size_t i = 0, count = names->size(); i < count; ++i) {
    NodeShare share{.node = std::move((*names)[i]),
                    .tasks = static_cast<uint32_t>(part_of(tasks, i, count)),
                    .cpus = std::vector<uint32_t>(part_of(cpus, i, count)),
                    .memory_mb = part_of(total.memory_per_node_mb.value_or(0), i, count),
                    .released = true};
    std::iota(share.cpus.begin(), share.cpus.end(), 0);
    for (const Counted& gres : total.gres) {
      if (const uint64_t held = part_of(gres.count, i, count))
        share.gres.push_back({gres.name, gres.type, held});
    }
    shares.push_back(std::move(share));
  }
  return shares;
}

Result<Outcome> read_sacct_outcome(const SacctTable& table) {
  const SacctCell cell = table.cell({"State"});
  const std::vector<std::string_view> words = split_words(cell.text);
  const auto state = words.empty() ? std::nullopt : state_named(words[0]);
  if (!state) return unreadable(cell, "a state such as COMPLETED");
  Outcome outcome{.state = *state, .cause = Cause::kImported};
  if (words.size() == 3 && words[1] == "by") outcome.cancelled_by = parse_number<UserId>(words[2]);
  const SacctCell exit = table.cell({"ExitCode"});
  if (exit.text.empty()) return outcome;
  const std::vector<std::string_view> parts = split(exit.text, ':');
  const auto code = parse_number<uint32_t>(parts.front());
  const auto signal = parse_number<uint32_t>(parts.back());
  if (parts.size() != 2 || !code || !signal) return unreadable(exit, "a pair such as 0:9");
  outcome.exit_code = *code;
  outcome.signal = *signal;
  return outcome;
}

Result<Usage> read_sacct_usage(const SacctTable& table) {
  Usage usage;
  BH_LET(usage.max_rss_bytes, read_bytes(table.cell({"MaxRSS"})));
  BH_LET(usage.user_cpu_us, read_cpu_time(table.cell({"UserCPU"})));
  BH_LET(usage.system_cpu_us, read_cpu_time(table.cell({"SystemCPU"})));
  return usage;
}

}  // namespace bulkhead::tools::inline importer
