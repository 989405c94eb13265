// The output of "sacct --parsable" or "--parsable2", with its header.
#include <algorithm>
#include <initializer_list>
#include <map>
#include <optional>
#include <unordered_map>

#include "base/text.h"
#include "base/time_spec.h"
#include "base/units.h"
#include "model/gres_list.h"
#include "sim/trace.h"
#include "sim/trace_lines.h"

namespace bulkhead {
namespace {

using Names = std::initializer_list<std::string_view>;

constexpr size_t kTimestampLength = 19;  // 2026-03-01T14:05:00

struct Cell {
  std::string_view name;
  std::string_view text;  // empty if there is no such column, or sacct knew no value
};

Failure unreadable(const Cell& cell, std::string_view expected) {
  return fail("{} must be {}, not {}", cell.name, expected, quote_field(cell.text));
}

// sacct writes 2K for 2048 where a count is large.
Result<uint32_t> read_count(const Cell& cell) {
  if (cell.text.empty()) return 0;
  const bool is_scaled = cell.text.ends_with('K');
  const auto count = parse_number<double>(cell.text.substr(0, cell.text.size() - is_scaled));
  const double scaled = count.value_or(-1) * (is_scaled ? 1024 : 1);
  if (scaled >= 0 && scaled <= UINT32_MAX) return static_cast<uint32_t>(scaled);
  return unreadable(cell, "a count");
}

// 0 if there is none.
Result<int64_t> read_time(const Cell& cell) {
  if (cell.text.empty()) return 0;
  auto time = parse_number<int64_t>(cell.text);
  if (!time && cell.text.size() == kTimestampLength && cell.text[4] == '-') {
    time = parse_time_spec(cell.text, 0, true);
  }
  if (time && *time >= 0 && *time <= kLatestTraceTime) return *time;
  return unreadable(cell, "a time such as 2026-03-01T14:05:00, or seconds since 1970");
}

// [D-][HH:]MM:SS, or a plain count of `unit` seconds.
Result<int64_t> read_duration(const Cell& cell, int64_t unit) {
  if (const auto count = parse_number<uint32_t>(cell.text)) return *count * unit;
  const size_t dash = cell.text.find('-');
  const bool has_days = dash != std::string_view::npos;
  const auto days = has_days ? parse_number<uint32_t>(cell.text.substr(0, dash)) : 0U;
  const auto parts = split(cell.text.substr(has_days ? dash + 1 : 0), ':');
  bool is_valid = days && (parts.size() == 3 || (parts.size() == 2 && !has_days));
  int64_t seconds = 0;
  for (size_t i = 0; is_valid && i < parts.size(); ++i) {
    const auto count = parse_number<uint32_t>(parts[i]);
    is_valid = count.has_value();
    seconds = seconds * 60 + count.value_or(0);
  }
  if (!is_valid) return unreadable(cell, "a duration such as 1-02:03:04");
  return int64_t{days.value_or(0)} * 86400 + seconds;
}

// "1.50G", which may be rounded, in megabytes.
std::optional<uint64_t> read_megabytes(std::string_view text) {
  if (const auto whole = parse_megabytes(text)) return whole;
  const size_t dot = text.find('.');
  if (dot == std::string_view::npos) return std::nullopt;
  const auto amount = parse_number<double>(text.substr(0, text.size() - 1));
  const auto unit = parse_megabytes(format("1{}", text.back()));
  if (!amount || !unit || !(*amount >= 0 && *amount < 1e9)) return std::nullopt;
  return static_cast<uint64_t>(*amount * static_cast<double>(*unit));
}

// "cpu=4,mem=8G,node=2,gres/gpu=2,gres/gpu:a100=2,license/matlab=1": totals, for the whole job.
Result<> read_tres(const Cell& cell, uint32_t nodes, Resources& request) {
  for (const std::string_view item : split(cell.text, ',')) {
    const size_t equals = item.find('=');
    if (equals == std::string_view::npos) return unreadable(cell, "a list such as cpu=4,mem=8G");
    const std::string_view name = item.substr(0, equals);
    const std::string_view amount = item.substr(equals + 1);
    if (name == "mem") {
      const auto megabytes = read_megabytes(amount);
      if (!megabytes) return unreadable({"mem", amount}, "a size");
      if (*megabytes > 0) request.memory_per_node_mb = (*megabytes + nodes - 1) / nodes;
    }
    const bool is_gres = name.starts_with("gres/");
    if (!is_gres && !name.starts_with("license/")) continue;
    auto counted = parse_gres_list(format("{}:{}", name.substr(name.find('/') + 1), amount));
    if (!counted || counted->size() != 1) return unreadable({cell.name, item}, "a name and count");
    Counted& wanted = counted->front();
    if (is_gres) wanted.count = (wanted.count + nodes - 1) / nodes;
    (is_gres ? request.gres : request.licenses).push_back(std::move(wanted));
  }
  // A resource with a type is listed again without it.
  const std::vector<Counted> all = request.gres;
  std::erase_if(request.gres, [&](const Counted& plain) {
    return plain.type.empty() && std::any_of(all.begin(), all.end(), [&](const Counted& other) {
             return other.name == plain.name && !other.type.empty();
           });
  });
  return {};
}

class SacctReader {
 public:
  Result<> take(std::string_view line) {
    if (line.starts_with('#')) return {};
    if (header_.empty()) return take_header(line);
    if (line == header_) return {};  // files that were joined
    BH_TRY(split_row(line));
    const bool is_step = cell({"JobID", "JobIDRaw"}).text.find('.') != std::string_view::npos;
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
  Result<> take_header(std::string_view line) {
    header_ = line;
    for (const std::string_view name : split(line, '|')) columns_.emplace_back(trim(name));
    const auto has = [&](Names names) {
      return std::any_of(names.begin(), names.end(),
                         [&](std::string_view name) { return column(name).has_value(); });
    };
    const char* missing = nullptr;
    if (!has({"Elapsed", "ElapsedRaw"}) && !(has({"Start"}) && has({"End"}))) missing = "Elapsed";
    if (!has({"NCPUS", "AllocCPUS", "ReqCPUS"})) missing = "NCPUS";
    if (!has({"Submit"})) missing = "Submit";
    if (missing == nullptr) return {};
    return fail(
        "the header has no field {}; make the file with: sacct -aXP -S DATE -o "
        "JobID,User,Account,Partition,QOS,Submit,Eligible,Start,End,Elapsed,Timelimit,NCPUS,NNodes,"
        "ReqTRES",
        missing);
  }

  // sacct does not quote, so a job's name can hold the separator.
  Result<> split_row(std::string_view line) {
    row_ = split(line, '|');
    if (const auto name = column("JobName"); name && row_.size() > columns_.size()) {
      row_.erase(row_.begin() + *name, row_.begin() + *name + (row_.size() - columns_.size()));
    }
    if (row_.size() == columns_.size()) return {};
    return fail("the header has {} fields, and this line has {}", columns_.size(), row_.size());
  }

  std::optional<size_t> column(std::string_view name) const {
    for (size_t i = 0; i < columns_.size(); ++i) {
      if (equals_ignoring_case(columns_[i], name)) return i;
    }
    return std::nullopt;
  }

  // The first of these that has a value in the row.
  Cell cell(Names names) const {
    for (const std::string_view name : names) {
      const auto index = column(name);
      const std::string_view text = index ? trim(row_[*index]) : "";
      if (!text.empty() && text != "Unknown" && text != "None") return {name, text};
    }
    return {*names.begin(), ""};
  }

  Result<> take_job() {
    TraceJob job;
    BH_LET(job.submit_time, read_time(cell({"Eligible", "Submit"})));
    BH_LET(const int64_t start, read_time(cell({"Start"})));
    BH_LET(const int64_t end, read_time(cell({"End"})));
    BH_LET(job.cpus, read_count(cell({"NCPUS", "AllocCPUS", "ReqCPUS"})));
    job.run_seconds = start != 0 ? end - start : 0;
    if (const Cell elapsed = cell({"ElapsedRaw", "Elapsed"}); !elapsed.text.empty()) {
      BH_LET(job.run_seconds, read_duration(elapsed, 1));
    }
    if (column("End") && end == 0) job.run_seconds = 0;  // it is still running
    if (job.run_seconds <= 0) return add_trace_job(trace_, job);
    if (cell({"Eligible", "Submit"}).text.empty()) return fail("the job has no submit time");

    const Cell limit = cell({"TimelimitRaw", "Timelimit"});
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
    const Cell tres = cell({"ReqTRES", "AllocTRES"});
    BH_LET(const uint32_t nodes, read_count(cell({"NNodes", "AllocNodes", "ReqNodes"})));
    JobSpec spec{.user = std::string(cell({"User", "UID"}).text),
                 .partition = std::string(cell({"Partition"}).text),
                 .account = std::string(cell({"Account"}).text),
                 .qos = std::string(cell({"QOS"}).text),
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
  std::string header_;
  std::vector<std::string> columns_;
  std::vector<std::string_view> row_;
  std::unordered_map<std::string, uint32_t> origins_;
  std::map<int64_t, int64_t> changes_in_use_;  // CPUs, by time
};

}  // namespace

Result<Trace> read_sacct(const std::string& path) {
  SacctReader reader;
  BH_TRY(for_each_trace_line(path, [&](std::string_view line) { return reader.take(line); }));
  return std::move(reader).finish();
}

}  // namespace bulkhead
