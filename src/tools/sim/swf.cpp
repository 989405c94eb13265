// The Standard Workload Format of the Parallel Workloads Archive.
#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "base/text.h"
#include "tools/sim/trace.h"
#include "tools/sim/trace_lines.h"

namespace bulkhead::tools::inline sim {
namespace {

// Fields count from 1, as in the format's description.
enum SwfField : size_t {
  kSubmitTime = 2,
  kRunTime = 4,
  kAllocatedCpus = 5,
  kRequestedCpus = 8,
  kRequestedTime = 9,
  kUser = 12,
  kFieldCount = 18,
};

constexpr double kLargestField = 1e15;

class SwfReader {
 public:
  Result<> take(std::string_view line) {
    if (line.starts_with(';') || line.starts_with('#')) return take_comment(line.substr(1));
    return take_job(split_words(line.substr(0, line.find(';'))));
  }

  Trace finish() && {
    if (trace_.cpus == 0) trace_.cpus = nodes_;
    return std::move(trace_);
  }

 private:
  Result<> take_comment(std::string_view text) {
    const size_t colon = text.find(':');
    const std::string_view key = trim(text.substr(0, colon));
    const bool is_cpus = equals_ignoring_case(key, "MaxProcs");
    if (colon == std::string_view::npos || !(is_cpus || equals_ignoring_case(key, "MaxNodes")))
      return {};
    // The sizes of partitions may follow.
    const auto words = split_words(text.substr(colon + 1));
    if (words.empty()) return {};
    const auto count = parse_number<int64_t>(words.front());
    if (!count || *count > kMostTraceCpus) {
      return fail("{} must be a whole number up to {}, not {}", key, kMostTraceCpus,
                  quote_field(words.front()));
    }
    (is_cpus ? trace_.cpus : nodes_) = std::max<int64_t>(*count, 0);
    return {};
  }

  Result<> take_job(const std::vector<std::string_view>& words) {
    if (words.size() < kFieldCount) {
      return fail("a job has {} fields in the Standard Workload Format, and this line has {}",
                  size_t{kFieldCount}, words.size());
    }
    const auto field = [&](size_t index) -> Result<int64_t> {
      const auto value = parse_number<double>(words[index - 1]);
      if (value && std::abs(*value) <= kLargestField) return static_cast<int64_t>(*value);
      return fail("field {} must be a number of up to 15 digits, not {}", index,
                  quote_field(words[index - 1]));
    };
    TraceJob job;
    BH_LET(job.submit_time, field(kSubmitTime));
    BH_LET(job.run_seconds, field(kRunTime));
    BH_LET(const int64_t allocated, field(kAllocatedCpus));
    BH_LET(const int64_t requested, field(kRequestedCpus));
    BH_LET(const int64_t limit, field(kRequestedTime));
    BH_LET(const int64_t user, field(kUser));
    job.cpus = std::clamp<int64_t>(requested > 0 ? requested : allocated, 0, UINT32_MAX);
    job.limit_seconds = limit > 0 ? limit : job.run_seconds;
    const auto [entry, is_new] =
        origins_.try_emplace(std::max<int64_t>(user, 0), trace_.origins.size());
    if (is_new) trace_.origins.push_back({.user = format("user{}", entry->first)});
    job.origin = entry->second;
    return add_trace_job(trace_, job);
  }

  Trace trace_;
  uint32_t nodes_ = 0;
  std::unordered_map<int64_t, uint32_t> origins_;
};

}  // namespace

Result<Trace> read_swf(const std::string& path) {
  SwfReader reader;
  BH_TRY(for_each_trace_line(path, [&](std::string_view line) { return reader.take(trim(line)); }));
  return std::move(reader).finish();
}

}  // namespace bulkhead::tools::inline sim
