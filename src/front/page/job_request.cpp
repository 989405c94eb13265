#include "front/page/job_request.h"

#include <string>
#include <string_view>

#include "base/hostlist.h"
#include "model/file_pattern.h"

namespace bulkhead::front::inline page {
namespace {

// The pattern's letters that stand for something not yet known, or not the same for all.
std::string open_letters(const Job& job, bool for_all_tasks) {
  std::string letters = job.spec->kind == JobKind::kBatch ? "" : "stnNJ";
  if (for_all_tasks || tasks_in(job) > 1) return letters + "abjJNr";
  if (!job.run) letters += job.array ? "jJN" : "N";
  return letters;
}

// A file's path, in which `open` letters stay as they were written.
std::string path_of(std::string_view pattern, const Job& job, std::string_view open) {
  const bool is_literal = pattern.find('\\') != pattern.npos;
  std::string guarded(pattern);
  for (size_t at = guarded.find('%'); !is_literal && at != guarded.npos;) {
    size_t letter = guarded.find_first_not_of("0123456789", at + 1);
    if (letter == guarded.npos) break;
    if (open.find(guarded[letter]) != open.npos) {
      guarded.insert(at, "%");
      ++letter;
    }
    at = guarded.find('%', letter + 1);
  }
  PatternPlace place;
  if (job.run && !shares_of(job).empty()) place.node = shares_of(job).front().node;
  return expand_file_pattern(guarded, job.spec->work_dir, job, place);
}

void write_files(api::Document& out, const Job& job, bool for_all_tasks) {
  const Streams& streams = job.spec->streams;
  const std::string open = open_letters(job, for_all_tasks);
  // Others print to their terminal, or were imported without their files' names.
  const bool has_script = !job.spec->script_digest.empty();
  const std::string_view output = has_script ? output_pattern(job) : streams.output;
  const auto write = [&](std::string_view name, std::string_view pattern) {
    out.text(name, pattern.empty() ? "" : path_of(pattern, job, open));
  };
  out.open_object("files");
  write("input", streams.input);
  write("output", output);
  write("error", streams.error.empty() ? output : streams.error);
  out.close();
}

void write_resources(api::Document& out, const api::JobRow& row) {
  const JobSpec& spec = row.spec();
  const Resources& request = row.request();
  const auto if_given = [&](std::string_view name, int64_t value) {
    if (value != 0) out.number(name, value);
  };
  out.open_object("request");
  out.number("nodes", least_nodes(request));
  if_given("most_nodes", request.max_nodes);
  out.number("tasks", least_tasks(request));
  out.number("cpus", least_cpus(request));
  out.flag("is_exclusive", request.exclusive);
  out.number("node_mb", request.memory_per_node_mb);
  out.number("cpu_mb", request.memory_per_cpu_mb);
  if_given("gpu_mb", request.memory_per_gpu_mb);
  if_given("tmp_mb", request.tmp_disk_mb);
  if_given("gpus", request.gpus);
  if_given("gpus_per_task", request.gpus_per_task);
  out.text("gres", to_string(request.gres));
  out.text("licenses", to_string(request.licenses));
  out.text("constraint", request.constraint);
  out.text("required_nodes", fold_hostlist(request.required_nodes));
  out.text("excluded_nodes", fold_hostlist(request.excluded_nodes));
  out.text("reservation", spec.reservation);
  if (row.time_limit() != kNoTimeLimit) out.number("limit_minutes", row.time_limit());
  if_given("least_minutes", spec.least_minutes);
  if_given("begin_time", row.job().run ? 0 : spec.begin_time);
  if_given("deadline", spec.deadline);
  out.close();
}

}  // namespace

void write_request(api::Document& out, const api::JobRow& row, bool for_all_tasks) {
  const JobSpec& spec = row.spec();
  out.text("cluster", row.context->cluster);
  out.number("now", row.context->now);
  out.text("user", row.user());
  out.text("account", spec.account);
  out.text("qos", spec.qos);
  out.text("partition", partition_of(row.job()));
  out.text("comment", spec.comment);
  out.text("directory", spec.work_dir);
  out.text("command", api::text_or(spec.quoted_submit_line, spec.submit_line));
  out.text("dependencies", row.dependencies());
  out.number("submit_time", row.job().submit_time);
  out.texts("notes", spec.notes);
  write_files(out, row.job(), for_all_tasks);
  write_resources(out, row);
}

}  // namespace bulkhead::front::inline page
