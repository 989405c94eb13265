#include "api/views/json/status_json.h"

#include <algorithm>
#include <utility>

#include "api/views/cells.h"
#include "api/views/json/envelope.h"
#include "base/format.h"
#include "base/text.h"
#include "base/users.h"
#include "model/lists.h"

namespace bulkhead::api::inline views {

std::vector<Ping> pings_of(const ClusterView& cluster) {
  if (cluster.leader.empty()) return {{short_host_name(), true}};
  std::vector<Ping> pings;
  for (const auto& [key, value, is_of_cgroups, is_implied] : cluster.settings) {
    if (!key.starts_with("SlurmctldHost")) continue;
    const std::string host = value.substr(0, value.find('('));
    pings.push_back({host, host == cluster.leader || holds(cluster.standbys, host)});
  }
  for (size_t i = 1; i < pings.size(); ++i) {
    pings[i].mode = pings.size() == 2 ? "backup" : format("backup{}", i);
    pings[i].is_primary = false;
  }
  return pings;
}

void write_ping(Document& out, const Ping& ping, std::chrono::microseconds latency) {
  out.text("hostname", ping.host);
  out.text("pinged", ping.state());
  out.flag("responding", ping.is_up);
  out.number("latency", latency.count());
  out.text("mode", ping.mode);
  out.flag("primary", ping.is_primary);
}

uint64_t whole_mean(uint64_t total, uint64_t count) { return count != 0 ? total / count : 0; }

uint64_t cycles_per_minute(const Diagnostics& figures) {
  return figures.slices / std::max<int64_t>(1, (figures.now - figures.since) / 60);
}

uint32_t request_number(std::string_view kind) {
  constexpr std::pair<std::string_view, uint32_t> kNumbers[] = {
      {"REQUEST_JOB_INFO", 2003},   {"REQUEST_NODE_INFO", 2007},
      {"REQUEST_UPDATE_JOB", 3001}, {"REQUEST_SUBMIT_BATCH_JOB", 4003},
      {"REQUEST_JOB_NOTIFY", 4022}, {"REQUEST_JOB_STEP_CREATE", 5001}};
  for (const auto& [name, number] : kNumbers) {
    if (name == kind) return number;
  }
  return 0;
}

namespace {

void write_requests(Document& out, const Diagnostics& figures) {
  const auto write_tally = [&](const RequestTally& tally) {
    out.number("count", tally.count);
    out.number("total_time", tally.total_us);
    write_amount(out, "average_time", whole_mean(tally.total_us, tally.count));
  };
  out.objects("rpcs_by_message_type", figures.requests_by_kind, [&](const RequestTally& tally) {
    out.text("message_type", tally.kind);
    out.number("type_id", request_number(tally.kind));
    write_tally(tally);
    write_zeros(out, "queued dropped cycle_last cycle_max");
  });
  out.objects("rpcs_by_user", figures.requests_by_user, [&](const RequestTally& tally) {
    out.number("user_id", tally.uid);
    out.text("user", cached_user_name(tally.uid));
    write_tally(tally);
  });
  write_empty_lists(out, "pending_rpcs pending_rpcs_by_hostlist");
}

}  // namespace

void write_statistics(Document& out, const Diagnostics& figures) {
  write_amount(out, "req_time", figures.now);
  write_amount(out, "req_time_start", figures.since);
  write_amount(out, "job_states_ts", figures.now);
  // The same passes start jobs in order and backfill, so some figures have several names.
  const std::pair<std::string_view, uint64_t> counts[] = {
      {"server_thread_count parts_packed", 1},
      {"agent_queue_size", figures.congested_agents},
      {"jobs_submitted", figures.jobs_submitted},
      {"jobs_started", figures.jobs_started},
      {"jobs_completed", figures.jobs_completed},
      {"jobs_canceled", figures.jobs_cancelled},
      {"jobs_failed", figures.jobs_failed},
      {"jobs_preempted", figures.jobs_preempted},
      {"jobs_pending schedule_queue_length bf_queue_len", figures.jobs_pending},
      {"jobs_running", figures.jobs_running},
      {"schedule_cycle_last bf_cycle_last", figures.last_slice_us},
      {"schedule_cycle_max bf_cycle_max", figures.longest_slice_us},
      {"schedule_cycle_sum bf_cycle_sum", figures.total_slice_us},
      {"schedule_cycle_total", figures.slices},
      {"schedule_cycle_mean bf_cycle_mean", whole_mean(figures.total_slice_us, figures.slices)},
      {"schedule_cycle_per_minute", cycles_per_minute(figures)},
      {"schedule_cycle_depth bf_depth_sum bf_depth_try_sum", figures.pass_steps},
      {"schedule_cycle_mean_depth bf_depth_mean bf_depth_mean_try",
       whole_mean(figures.pass_steps, figures.passes)},
      {"bf_backfilled_jobs", figures.jobs_backfilled_earlier + figures.jobs_backfilled},
      {"bf_last_backfilled_jobs", figures.jobs_backfilled},
      {"bf_cycle_counter", figures.passes},
      {"commits", figures.commits},
      {"commit_mean", whole_mean(figures.total_commit_us, figures.commits)},
      {"resident_bytes", figures.resident_bytes}};
  for (const auto& [names, count] : counts) {
    for (const std::string_view name : split_words(names)) out.number(name, count);
  }
  write_zeros(out, "agent_count agent_thread_count dbd_agent_queue_size");
  // No pass is cut short by any of Slurm's limits.
  out.number("schedule_exit/end_job_queue", figures.passes);
  write_zeros(out,
              "schedule_exit/default_queue_depth schedule_exit/max_job_start "
              "schedule_exit/max_rpc_cnt schedule_exit/max_sched_time schedule_exit/licenses");
  out.number("bf_exit/end_job_queue", figures.passes);
  write_zeros(out,
              "bf_exit/bf_max_job_start bf_exit/bf_max_job_test bf_exit/bf_max_time "
              "bf_exit/bf_node_space_size bf_exit/state_changed");
  for (const std::string_view unmeasured :
       split_words("gettimeofday_latency bf_backfilled_het_jobs bf_last_depth bf_last_depth_try "
                   "bf_queue_len_mean bf_queue_len_sum bf_table_size bf_table_size_sum "
                   "bf_table_size_mean")) {
    out.null(unmeasured);
  }
  write_amount(out, "bf_when_last_cycle", std::nullopt);
  out.flag("bf_active", false);
  out.objects("memory_by_part", figures.memory_bytes, [&](const Figure& figure) {
    out.text("part", figure.name);
    out.number("bytes", figure.value);
  });
  write_requests(out, figures);
}

}  // namespace bulkhead::api::inline views
