// A trace from the output of sacct.
#include <algorithm>
#include <map>
#include <unordered_map>

#include "tools/sim/sacct_table.h"
#include "tools/sim/trace.h"
#include "tools/sim/trace_lines.h"

namespace bulkhead::tools::inline sim {
namespace {

class SacctReader {
 public:
  Result<> take(std::string_view line) {
    BH_LET(const SacctTable::Line kind, table_.take(line));
    if (kind != SacctTable::Line::kRow)
      return kind == SacctTable::Line::kHeader ? check_header(line) : Result<>();
    const bool is_step =
        table_.cell({"JobID", "JobIDRaw"}).text.find('.') != std::string_view::npos;
    return is_step ? Result<>() : take_job();
  }

  Trace finish() && {
    int64_t in_use = 0;
    for (const auto& [time, change] : changes_in_use_) {
      in_use += change;
      trace_.cpus = std::clamp<int64_t>(in_use, trace_.cpus, kMostTraceCpus);
    }
    return std::move(trace_);
  }

 private:
  Result<> check_header(std::string_view line) const {
    const char* missing = nullptr;
    if (!table_.has({"Elapsed", "ElapsedRaw"}) && !(table_.has({"Start"}) && table_.has({"End"})))
      missing = "Elapsed";
    if (!table_.has({"NCPUS", "AllocCPUS", "ReqCPUS"})) missing = "NCPUS";
    if (!table_.has({"Submit"})) missing = "Submit";
    if (missing == nullptr) return {};
    return fail(
        "the header has no field {} in {}; make the file with: sacct -aXP -S DATE -o "
        "JobID,User,Account,Partition,QOS,Submit,Eligible,Start,End,Elapsed,Timelimit,NCPUS,NNodes,"
        "ReqTRES",
        missing, quote_field(line));
  }

  Result<> take_job() {
    TraceJob job;
    BH_LET(job.submit_time, read_time(table_.cell({"Eligible", "Submit"})));
    BH_LET(const int64_t start, read_time(table_.cell({"Start"})));
    BH_LET(const int64_t end, read_time(table_.cell({"End"})));
    BH_LET(job.cpus, read_count(table_.cell({"NCPUS", "AllocCPUS", "ReqCPUS"})));
    job.run_seconds = start != 0 ? end - start : 0;
    if (const SacctCell elapsed = table_.cell({"ElapsedRaw", "Elapsed"}); !elapsed.text.empty()) {
      BH_LET(job.run_seconds, read_duration(elapsed, 1));
    }
    if (table_.has({"End"}) && end == 0) job.run_seconds = 0;  // it is still running
    if (job.run_seconds <= 0) return add_trace_job(trace_, job);
    if (table_.cell({"Eligible", "Submit"}).text.empty()) return fail("the job has no submit time");

    const SacctCell limit = table_.cell({"TimelimitRaw", "Timelimit"});
    if (limit.text.empty()) {
      job.limit_seconds = job.run_seconds;
    } else if (limit.text != "UNLIMITED" && limit.text != "Partition_Limit") {
      BH_LET(job.limit_seconds, read_duration(limit, 60));
      if (job.limit_seconds == 0) job.limit_seconds = kUnlimited;
    }
    BH_LET(job.origin, origin());
    if (start != 0) {
      changes_in_use_[start] += job.cpus;
      changes_in_use_[start + job.run_seconds] -= job.cpus;
    }
    return add_trace_job(trace_, job);
  }

  Result<uint32_t> origin() {
    const SacctCell tres = table_.cell({"ReqTRES", "AllocTRES"});
    BH_LET(const uint32_t nodes, read_count(table_.cell({"NNodes", "AllocNodes", "ReqNodes"})));
    JobSpec spec{.user = std::string(table_.cell({"User", "UID"}).text),
                 .partition = std::string(table_.cell({"Partition"}).text),
                 .account = std::string(table_.cell({"Account"}).text),
                 .qos = std::string(table_.cell({"QOS"}).text),
                 .resources = {.min_nodes = nodes, .max_nodes = nodes}};
    if (spec.user.empty()) spec.user = "user0";
    const std::string key = format("{}|{}|{}|{}|{}|{}", spec.user, spec.partition, spec.account,
                                   spec.qos, nodes, tres.text);
    const auto [entry, is_new] = origins_.try_emplace(key, trace_.origins.size());
    if (!is_new) return entry->second;
    BH_TRY(read_tres(tres, std::max(nodes, 1U), spec.resources));
    trace_.origins.push_back(std::move(spec));
    return entry->second;
  }

  Trace trace_;
  SacctTable table_{true};
  std::unordered_map<std::string, uint32_t> origins_;
  std::map<int64_t, int64_t> changes_in_use_;  // CPUs, by time
};

}  // namespace

Result<Trace> read_sacct(const std::string& path) {
  SacctReader reader;
  BH_TRY(for_each_trace_line(path, [&](std::string_view line) { return reader.take(line); }));
  return std::move(reader).finish();
}

}  // namespace bulkhead::tools::inline sim
