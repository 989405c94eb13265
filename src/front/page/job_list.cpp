#include "front/page/job_list.h"

#include <algorithm>
#include <iterator>

#include "api/views/job_use.h"
#include "base/format.h"
#include "base/units.h"

namespace bulkhead::front::inline page {
namespace {

constexpr size_t kLongestShownText = 256;
constexpr size_t kLongestShownLabel = 40;
constexpr size_t kBytesBesideText = 64;

uint64_t memory_on_a_node(const api::JobRow& row) {
  if (row.job().run) return api::node_memory_bytes(row).value_or(0);
  return row.requested_memory_mb() * kMebibyte / std::max(1U, row.node_count());
}

api::Measured memory_in_use(const api::JobRow& row) {
  if (is_final(row.job().state)) return api::peak_memory_bytes(row);
  return row.view->sample ? row.view->sample->use.memory_bytes : std::nullopt;
}

std::string shortened(std::string_view text, size_t longest = kLongestShownText) {
  return std::string(text.substr(0, longest)) + (text.size() > longest ? "..." : "");
}

}  // namespace

std::string JobLine::label() const {
  return array != 0 ? std::string(array_label) : std::to_string(id);
}

std::string_view JobList::keep(std::string_view text) {
  if (text.empty()) return {};
  if (const auto known = texts_->find(text); known != texts_->end()) return *known;
  text_bytes_ += text.size() + kBytesBesideText;
  return *texts_->emplace(text).first;
}

void JobList::add(const JobView& view) {
  const api::RowContext context{.now = now};
  const api::JobRow row{&context, &view};
  const Job& job = view.job;
  JobLine line{.id = job.id,
               .attempt = job.attempt,
               .tasks = std::max(1U, tasks_in(job)),
               .priority = row.priority(),
               .state = job.state,
               .has_run = static_cast<bool>(job.run),
               .has_leftovers = job.run && !job.run->leftovers.empty(),
               .name = keep(row.spec().name),
               .user = keep(row.user()),
               .account = keep(row.spec().account),
               .partition = keep(partition_of(job)),
               .reason = keep(job.state == JobState::kPending ? view.wait_reason : ""),
               .nodes = keep(job.run ? job.run->allocation.node_list : ""),
               .submit_time = job.submit_time,
               .end_time = job.end_time,
               .seconds = row.elapsed(),
               .limit_minutes = row.time_limit(),
               .node_count = row.node_count(),
               .cpus = row.cpu_count(),
               .gpus = static_cast<uint32_t>(api::gpu_count(row)),
               .memory_bytes = memory_on_a_node(row),
               .used_bytes = memory_in_use(row),
               .cpu_us = row.total_cpu_us(),
               .gpu_busy_us = api::gpu_busy_us(row)};
  if (job.outcome) {
    line.signal = job.outcome->signal;
    line.exit_code = job.outcome->exit_code;
  }
  if (job.array) {
    line.array = job.array->id;
    line.task = job.array->tasks.empty() ? 0 : job.array->tasks.front();
    line.array_label = keep(display_id(job));
  }
  lines.push_back(line);
}

JobList JobList::ended_between(UnixTime since, UnixTime until) const {
  JobList part;
  part.texts_ = texts_;
  part.text_bytes_ = text_bytes_;
  part.lines.reserve(lines.size());
  std::ranges::copy_if(lines, std::back_inserter(part.lines), [&](const JobLine& line) {
    return line.end_time >= since && line.end_time < until;
  });
  return part;
}

void write_job_line(api::Document& out, const JobLine& line) {
  const auto unless = [](bool is_absent, int64_t value) {
    return is_absent ? std::nullopt : std::optional(value);
  };
  out.number("id", line.id);
  out.number("attempt", line.attempt);
  out.text("label", shortened(line.label(), kLongestShownLabel));
  out.text("selector", line.tasks > 1 ? std::to_string(line.array) : line.label());
  // One of the line's own tasks, as the others of its array may wait for something else.
  out.text("example", line.tasks > 1 ? format("{}_{}", line.array, line.task) : line.label());
  out.text("state", state_name(line.state));
  out.text("name", shortened(line.name));
  out.text("user", line.user);
  out.text("partition", shortened(line.partition));
  out.text("reason", line.reason);
  out.text("nodes", shortened(line.nodes));
  out.number("priority", line.priority);
  out.number("submit_time", line.submit_time);
  out.number("end_time", unless(line.end_time == 0, line.end_time));
  const bool has_exited = line.has_run && is_final(line.state);
  out.number("exit_code", unless(!has_exited, line.exit_code));
  out.number("signal", unless(!has_exited, line.signal));
  out.number("seconds", unless(!line.has_run, line.seconds));
  out.number("limit_minutes", unless(line.limit_minutes == kNoTimeLimit, line.limit_minutes));
  out.number("cpus", line.cpus);
  out.number("memory_bytes", unless(line.memory_bytes == 0, line.memory_bytes));
  out.number("used_bytes", line.used_bytes);
  out.flag("has_leftovers", line.has_leftovers);
}

}  // namespace bulkhead::front::inline page
