// The document of sacct.
#include "api/views/json/envelope.h"
#include "api/views/json/job_json.h"
#include "api/views/task_figures.h"
#include "api/views/tres_text.h"
#include "model/het_job.h"

namespace bulkhead::api::inline views {
namespace {

// Slurm's fixed numbers. Those of generic resources and licenses differ from site to site.
std::optional<int64_t> tres_id(std::string_view name) {
  constexpr std::string_view kNames[] = {"cpu",     "mem",     "energy", "node",
                                         "billing", "fs/disk", "vmem",   "pages"};
  const auto* place = std::ranges::find(kNames, name);
  return place != std::end(kNames) ? std::optional(place - kNames + 1) : std::nullopt;
}

using Amounts = std::vector<std::pair<std::string, uint64_t>>;

void write_tres_members(Document& out, const std::string& name, uint64_t count) {
  const TresParts parts = split_tres(name);
  out.text("type", parts.type);
  out.text("name", parts.name);
  if (const auto id = tres_id(name)) out.number("id", id);
  out.number("count", count);
}

void write_tres(Document& out, std::string_view path, const Amounts& amounts) {
  out.objects(path, amounts,
              [&](const auto& amount) { write_tres_members(out, amount.first, amount.second); });
}

void write_cpu_time(Document& out, std::string_view path, Measured microseconds) {
  out.open_object(path);
  out.number("seconds", microseconds ? Measured(*microseconds / 1'000'000) : std::nullopt);
  out.number("microseconds", microseconds ? Measured(*microseconds % 1'000'000) : std::nullopt);
  out.close();
}

void write_durations(Document& out, const JobRow& row) {
  out.number("time/elapsed", row.elapsed());
  out.number("time/suspended", row.suspended());
  write_cpu_time(out, "time/system", row.total(&Usage::system_cpu_us));
  write_cpu_time(out, "time/user", row.total(&Usage::user_cpu_us));
  write_cpu_time(out, "time/total", row.total_cpu_us());
}

UnixTime recorded_end(const JobRow& row) {
  return is_final(row.recorded_state()) || row.context->truncated ? row.end_time() : 0;
}

std::string cancelled_by(const JobRow& row) {
  const Outcome* outcome = row.outcome();
  return outcome != nullptr && outcome->cancelled_by ? cached_user_name(*outcome->cancelled_by)
                                                     : "";
}

void write_use(Document& out, std::string_view path, const JobRow& row,
               std::initializer_list<std::pair<std::string, Metric>> metrics) {
  const auto write_list = [&](std::string_view statistic, const auto& choose) {
    out.open_list(statistic);
    for (const auto& [name, metric] : metrics) {
      const Extreme figure = choose(task_figure(row, metric));
      if (!figure.amount) continue;
      out.open_object();
      write_tres_members(out, name, *figure.amount / (metric == Metric::kCpu ? 1000 : 1));
      if (figure.task) out.number("task", figure.task);
      if (!figure.node.empty()) out.text("node", figure.node);
      out.close();
    }
    out.close();
  };
  out.open_object(path);
  write_list("max", [](const TaskFigure& figure) { return figure.most; });
  write_list("min", [](const TaskFigure& figure) { return figure.least; });
  write_list("average", [](const TaskFigure& figure) { return Extreme{figure.mean}; });
  write_list("total", [](const TaskFigure& figure) { return Extreme{figure.total}; });
  out.close();
}

void write_step(Document& out, const JobRow& row) {
  const Step& step = *row.step;
  out.text("step/id", format("{}.{}", row.job().id, step_name(step)));
  out.text("step/name", step.name);
  write_blanks(out,
               "step/stdin step/stdout step/stderr step/stdin_expanded step/stdout_expanded "
               "step/stderr_expanded");
  out.word("state", state_name(row.recorded_state()));
  write_exit_code(out, "exit_code", row.outcome());
  out.text("kill_request_user", cancelled_by(row));
  write_amount(out, "time/start", row.start_time());
  write_amount(out, "time/end", recorded_end(row));
  write_minutes(out, "time/limit", row.time_limit());
  write_durations(out, row);
  out.number("nodes/count", row.node_count());
  out.text("nodes/range", row.nodes());
  out.texts("nodes/list", node_names(step.shares));
  out.number("tasks/count", row.task_count());
  out.text("task/distribution", row.distribution());
  out.text("pid", "");
  write_unset(out, "CPU/requested_frequency/min CPU/requested_frequency/max");
  out.text("CPU/governor", "");
  out.null("statistics/CPU/actual_frequency");
  write_unset(out, "statistics/energy/consumed");
  // Slurm calls what a step takes in "requested", and what it puts out "consumed".
  write_use(out, "tres/requested", row,
            {{"cpu", Metric::kCpu},
             {"mem", Metric::kMemory},
             {"fs/disk", Metric::kRead},
             {"pages", Metric::kFaults}});
  write_use(out, "tres/consumed", row, {{"fs/disk", Metric::kWritten}});
  write_tres(out, "tres/allocated", in_queue_order(allocated_tres(row)));
}

void write_identity(Document& out, const JobRow& row) {
  const Job& job = row.job();
  const JobSpec& spec = row.spec();
  write_job_heading(out, row);
  out.text("user", row.user());
  out.text("group", cached_group_name(spec.gid));
  out.text("association/account", spec.account);
  out.text("association/cluster", row.context->cluster);
  out.text("association/partition", "");
  out.text("association/user", row.user());
  out.number("association/id", 0);
  out.number("array/job_id", job.array ? job.array->id : 0);
  out.number("array/limits/max/running/tasks", job.array ? job.array->throttle : 0);
  write_amount(out, "array/task_id", array_task(job));
  out.text("array/task", array_task(job) ? "" : row.array_tasks());
  out.number("het/job_id", spec.het.leader);
  write_amount(out, "het/job_offset", is_het(job) ? std::optional(het_offset(job)) : std::nullopt);
  out.text("comment/administrator", spec.admin_comment);
  out.text("comment/job", spec.comment);
  out.text("comment/system", row.system_comment());
  out.text("extra", row.extra());
  out.text("failed_node", row.failed_node());
  out.text("reservation/name", reservation_of(row.job()));
  out.text("reservation/requested", spec.reservation);
  write_zeros(out, "reservation/id segment_size");
  out.text("qosreq", spec.qos_choices);
  out.text("wckey/wckey", spec.wckey);
  out.texts("wckey/flags", {});
}

std::vector<std::string> start_flags(const JobRow& row) {
  if (!row.job().run) return {};
  const char* flag = row.job().run->backfilled ? "STARTED_ON_BACKFILL"
                     : row.started_at_once()   ? "STARTED_ON_SUBMIT"
                                               : "STARTED_ON_SCHEDULE";
  return {flag, "START_RECEIVED"};
}

}  // namespace

void write_job_record(Document& out, const JobRow& row) {
  const Job& job = row.job();
  const Resources& request = row.request();
  write_identity(out, row);
  out.word("state/current", state_name(row.recorded_state()));
  out.text("state/reason", row.reason());
  write_exit_codes(out, row);
  out.text("kill_request_user", cancelled_by(row));
  out.texts("flags", start_flags(row));
  out.flag("hold", job.hold != Hold::kNone);
  write_amount(out, "priority", row.priority());
  out.number("restart_cnt", job.attempt);
  out.number("time/submission", job.submit_time);
  out.number("time/eligible", row.eligible_time());
  out.number("time/start", row.start_time());
  out.number("time/end", recorded_end(row));
  write_amount(out, "time/planned", row.waited());
  write_minutes(out, "time/limit", row.time_limit());
  write_durations(out, row);
  out.number("required/CPUs", least_cpus(request));
  write_amount(out, "required/memory_per_cpu", request.memory_per_cpu_mb);
  write_amount(out, "required/memory_per_node", memory_per_node_of(row.job()));
  out.text("constraints", request.constraint);
  out.text("licenses", licenses_text(request.licenses));
  out.text("nodes", text_or(row.nodes(), "None assigned"));
  out.number("allocation_nodes", job.run ? row.node_count() : 0);
  write_tres(out, "tres/allocated", in_queue_order(allocated_tres(row)));
  write_tres(out, "tres/requested", in_queue_order(requested_tres(row)));
  out.text("submit_line", row.spec().submit_line);
  out.text("working_directory", row.spec().work_dir);
  write_stream_paths(out, row, {"stdin", "stdout", "stderr"});
  write_blanks(out, "block container mcs/label script used_gres");
  out.objects("steps", row.view->steps, [&](const Step& step) {
    write_step(out, {row.context, row.view, &step});
  });
}

}  // namespace bulkhead::api::inline views
