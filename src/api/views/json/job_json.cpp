#include "api/views/json/job_json.h"

#include <cstring>

#include "api/views/json/envelope.h"
#include "api/views/tres_text.h"
#include "base/hostlist.h"
#include "model/file_pattern.h"
#include "model/gpu_request.h"
#include "model/het_job.h"
#include "model/mail_events.h"

namespace bulkhead::api::inline views {
namespace {

void write_identity(Document& out, const JobRow& row) {
  const Job& job = row.job();
  const JobSpec& spec = row.spec();
  write_job_heading(out, row);
  out.text("wckey", spec.wckey);
  out.text("resv_name", listed_reservation_of(row.job()));
  out.number("user_id", spec.uid);
  out.text("user_name", row.user());
  out.number("group_id", spec.gid);
  out.text("group_name", cached_group_name(spec.gid));
  write_amount(out, "array_job_id", job.array ? job.array->id : 0);
  write_amount(out, "array_task_id", array_task(job));
  write_amount(out, "array_max_tasks", job.array ? job.array->throttle : 0);
  out.text("array_task_string", array_task(job) ? "" : row.array_tasks());
  write_amount(out, "het_job_id", spec.het.leader);
  write_amount(out, "het_job_offset", het_offset(job));
  out.text("het_job_id_set", het_id_set(job));
  out.text("comment", spec.comment);
  out.text("admin_comment", spec.admin_comment);
  out.text("system_comment", row.system_comment());
  out.text("failed_node", row.failed_node());
}

std::vector<std::string> job_state(const Job& job) {
  if (const JobState listed = listed_state_of(job); listed != job.state)
    return {std::string(state_name(job.state)), std::string(state_name(listed))};
  if (job.state != JobState::kCompleting || !job.outcome)
    return {std::string(state_name(job.state))};
  return {std::string(state_name(job.outcome->state)), "COMPLETING"};
}

void write_state(Document& out, const JobRow& row) {
  const Job& job = row.job();
  out.texts("job_state", job_state(job));
  out.text("state_reason", row.reason());
  out.text("state_description", row.explanation());
  out.text("dependency", row.dependencies());
  out.flag("hold", job.hold != Hold::kNone);
  write_amount(out, "priority", row.priority());
  out.number("nice", row.spec().nice);
  out.flag("requeue", row.spec().requeue.value_or(false));
  out.number("restart_cnt", job.attempt);
  write_exit_codes(out, row);
}

void write_times(Document& out, const JobRow& row) {
  const Job& job = row.job();
  write_amount(out, "submit_time", job.submit_time);
  write_amount(out, "eligible_time", row.eligible_time());
  write_amount(out, "accrue_time", row.eligible_time());
  write_amount(out, "start_time", row.expected_start());
  write_amount(out, "end_time", row.expected_end());
  write_amount(out, "deadline", row.spec().deadline);
  write_amount(out, "last_sched_evaluation", job.run ? row.start_time() : job.submit_time);
  write_amount(out, "suspend_time", job.run ? job.run->suspend_time : 0);
  write_amount(out, "pre_sus_time", job.state == JobState::kSuspended ? row.elapsed() : 0);
  write_amount(out, "preempt_time", job.run ? job.run->preempt_time : 0);
  write_amount(out, "resize_time", row.resize_time());
  write_minutes(out, "time_limit", row.time_limit());
  write_amount(out, "time_minimum", row.spec().least_minutes);
}

std::vector<std::string> sharing(const Resources& request) {
  if (request.exclusive) return {"none"};
  if (request.exclusive_to_user) return {"user"};
  if (request.oversubscribe) return {"oversubscribe"};
  return {};
}

void write_request(Document& out, const JobRow& row) {
  const Resources& request = row.request();
  write_amount(out, "cpus", row.cpu_count());
  write_amount(out, "node_count", row.node_count());
  write_amount(out, "tasks", row.task_count());
  write_amount(out, "max_cpus", 0);
  write_amount(out, "max_nodes", request.max_nodes);
  write_amount(out, "cpus_per_task", std::max(1U, request.cpus_per_task));
  write_amount(out, "tasks_per_node", request.tasks_per_node);
  write_amount(out, "tasks_per_tres", request.tasks_per_gpu);
  write_limit(out, "tasks_per_core", unless_zero(request.tasks_per_core));
  write_limit(out, "tasks_per_socket", unless_zero(request.tasks_per_socket));
  write_amount(out, "sockets_per_node", unless_zero(request.sockets_per_node));
  write_amount(out, "cores_per_socket", unless_zero(request.cores_per_socket));
  write_amount(out, "threads_per_core", unless_zero(request.threads_per_core));
  write_amount(out, "memory_per_cpu", request.memory_per_cpu_mb);
  write_amount(out, "memory_per_node", memory_per_node_of(row.job()));
  write_amount(out, "minimum_cpus_per_node", row.least_cpus_per_node());
  write_amount(out, "minimum_tmp_disk_per_node", request.tmp_disk_mb);
  out.text("features", request.constraint);
  out.text("prefer", request.preference);
  out.text("licenses", licenses_text(request.licenses));
  out.text("required_nodes", fold_hostlist(request.required_nodes));
  out.text("excluded_nodes", fold_hostlist(request.excluded_nodes));
  out.flag("contiguous", request.contiguous);
  out.texts("shared", sharing(request));
  out.text("tres_per_job", gres_text(gres_per_job(request)));
  out.text("tres_per_node", gres_text(bulkhead::gres_per_node(request)));
  out.text("tres_per_socket", gres_text(gres_per_socket(request)));
  out.text("tres_per_task", asked_per_task_text(request));
  out.text("cpus_per_tres", cpus_per_tres_text(request));
  out.text("memory_per_tres", memory_per_tres_text(request));
  out.text("tres_req_str", tres_text(requested_tres(row)));
}

void write_allocation(Document& out, const JobRow& row) {
  const Tres tres = allocated_tres(row);
  const bool has_nodes = row.shares() != nullptr && !row.shares()->empty();
  out.text("nodes", row.nodes());
  out.text("scheduled_nodes", row.planned_nodes());
  out.text("batch_host", has_nodes ? batch_share_of(row.job()).node : "");
  out.text("tres_alloc_str", tres_text(tres));
  const auto billing = tres.find("billing");
  write_amount(out, "billable_tres",
               billing != tres.end() ? Measured(billing->second) : std::nullopt);
  out.open_list("gres_detail");
  if (has_nodes) {
    for (const std::string& detail : gres_details(*row.shares(), row.view->gpu_numbers)) {
      if (!detail.empty()) out.text("", detail);
    }
  }
  out.close();
  out.text("licenses_allocated", row.held_licenses());
  write_job_resources(out, row);
}

void write_spared_cpus(Document& out, const Resources& request) {
  constexpr uint32_t kNoThreadSpec = 0x7FFE;  // Slurm's
  const bool names_any = request.spared_cores || request.spared_threads != 0;
  out.number("core_spec", request.spared_cores.value_or(0));
  out.number("thread_spec", names_any ? request.spared_threads : kNoThreadSpec);
}

// Options that are only kept and shown.
void write_kept_options(Document& out, const JobRow& row) {
  const auto number = [&](Kept option) { return parse_number<int64_t>(row.kept(option)); };
  out.text("extra", row.extra());
  out.text("network", row.kept(Kept::kNetwork));
  out.text("batch_features", row.kept(Kept::kBatchFeatures));
  out.number("required_switches", number(Kept::kSwitches).value_or(0));
  out.number("maximum_switch_wait_time", number(Kept::kSwitchWait).value_or(0));
  write_amount(out, "cpu_frequency_minimum", number(Kept::kLeastCpuFrequency));
  write_amount(out, "cpu_frequency_maximum", number(Kept::kMostCpuFrequency));
  write_amount(out, "cpu_frequency_governor", std::nullopt);
  const std::string profile = to_upper(text_or(row.kept(Kept::kProfile), "NOT_SET"));
  out.open_list("profile");
  for (const std::string_view kind : split(profile, ',')) out.text("", kind);
  out.close();
}

// As Slurm writes a job that uses none of them.
void write_absent_features(Document& out) {
  write_zeros(out, "association_id segment_size sockets_per_board");
  for (const char* path : {"delay_boot", "preemptable_time", "tasks_per_board"})
    write_amount(out, path, 0);
  write_empty_lists(out, "job_size_str power/flags");
}

}  // namespace

void write_queued_job(Document& out, const JobRow& row) {
  const JobSpec& spec = row.spec();
  write_identity(out, row);
  write_state(out, row);
  write_times(out, row);
  write_request(out, row);
  write_allocation(out, row);
  out.flag("batch_flag", spec.kind == JobKind::kBatch);
  out.text("allocating_node", spec.submit_host);
  out.text("command", row.command());
  out.text("current_working_directory", spec.work_dir);
  write_stream_paths(out, row, {"standard_input", "standard_output", "standard_error"});
  out.texts("mail_type", mail_event_names(spec.mail.events));
  out.text("mail_user", row.mail_user());
  out.texts("flags", {});
  write_spared_cpus(out, row.request());
  write_kept_options(out, row);
  write_absent_features(out);
  out.objects("priority_by_partition", row.view->factors, [&](const PriorityFactors& factors) {
    out.text("partition", factors.partition);
    out.number("priority", factors.priority);
  });
  out.flag("reboot", false);
  out.text("tres_bind", spec.launch.tres_binding);
  out.text("tres_freq", row.kept(Kept::kGpuFrequency));
  write_blanks(out,
               "burst_buffer burst_buffer_state cluster_features container "
               "container_id cron federation_origin "
               "federation_siblings_active federation_siblings_viable mcs_label "
               "selinux_context");
}

void write_job_state(Document& out, const JobRow& row) {
  out.text("job_id", row.id().text);
  out.texts("state", job_state(row.job()));
}

void write_queued_step(Document& out, const JobRow& row) {
  out.text("id", format("{}.{}", row.job().id, step_name(*row.step)));
  out.text("name", row.step->name);
  out.number("array/job_id", row.job().array ? row.job().array->id : 0);
  constexpr uint32_t kNoTask = 0xFFFFFFFE;  // Slurm's
  out.number("array/task_id", array_task(row.job()).value_or(kNoTask));
  out.text("cluster", row.context->cluster);
  out.text("partition", partition_of(row.job()));
  out.text("user", row.user());
  out.word("state", state_name(row.recorded_state()));
  out.text("nodes", row.nodes());
  out.number("number_cpus", row.cpu_count());
  out.number("number_tasks", row.task_count());
  write_amount(out, "time/running", row.elapsed());
  write_amount(out, "time/start", row.start_time());
  write_minutes(out, "time/limit", row.time_limit());
  out.text("submit_line", row.step->submit_line);
  out.text("task/distribution", row.distribution());
  out.text("tres/allocation", tres_text(allocated_tres(row)));
  const std::vector<NodeShare>& shares = row.step->shares;
  out.text("tres/per/node", shares.empty() ? "" : gres_text(shares.front().gres));
  write_blanks(out,
               "tres/per/cpu tres/per/memory tres/per/step tres/per/socket tres/per/task "
               "tres/binding tres/frequency container container_id network reserved_ports stdin "
               "stdout stderr stdin_expanded stdout_expanded stderr_expanded srun/host");
  out.number("srun/pid", 0);
  write_unset(out, "cpu/frequency/min cpu/frequency/max cpu/frequency/governor");
}

void write_exit_code(Document& out, std::string_view path, const Outcome* outcome) {
  const uint32_t signal = outcome != nullptr ? outcome->signal : 0;
  const uint32_t code = outcome != nullptr ? outcome->exit_code : 0;
  const char* status = signal != 0 ? "SIGNALED" : code != 0 ? "ERROR" : "SUCCESS";
  const char* signal_name = signal != 0 ? sigabbrev_np(static_cast<int>(signal)) : nullptr;
  out.open_object(path);
  out.word("status", outcome != nullptr ? status : "PENDING");
  write_amount(out, "return_code",
               outcome != nullptr && signal == 0 ? Measured(code) : std::nullopt);
  write_amount(out, "signal/id", unless_zero(signal));
  out.text("signal/name", signal_name != nullptr ? signal_name : "");
  out.close();
}

void write_exit_codes(Document& out, const JobRow& row) {
  const Outcome derived = row.derived_outcome();
  write_exit_code(out, "exit_code", row.outcome());
  write_exit_code(out, "derived_exit_code", &derived);
}

void write_stream_paths(Document& out, const JobRow& row,
                        const std::array<std::string_view, 3>& names) {
  const BatchPaths paths =
      row.spec().kind == JobKind::kBatch ? batch_paths(row.job()) : BatchPaths();
  out.text(names[0], paths.input);
  out.text(names[1], paths.output);
  out.text(names[2], paths.error);
  out.text("stdin_expanded", paths.input);
  out.text("stdout_expanded", paths.output);
  out.text("stderr_expanded", paths.error);
}

void write_job_heading(Document& out, const JobRow& row) {
  const JobSpec& spec = row.spec();
  out.number("job_id", row.job().id);
  out.text("name", spec.name);
  out.text("cluster", row.context->cluster);
  out.text("partition", partition_of(row.job()));
  out.text("account", spec.account);
  out.text("qos", spec.qos);
}

}  // namespace bulkhead::api::inline views
