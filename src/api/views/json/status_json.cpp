#include "api/views/json/status_json.h"

#include <algorithm>
#include <utility>

#include "api/views/json/envelope.h"
#include "base/format.h"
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

void write_statistics(Document& out, const Diagnostics& figures) {
  write_amount(out, "req_time", figures.now);
  write_amount(out, "req_time_start", figures.since);
  write_amount(out, "job_states_ts", figures.now);
  const std::pair<std::string_view, uint64_t> counts[] = {
      {"server_thread_count", 1},
      {"jobs_submitted", figures.jobs_submitted},
      {"jobs_started", figures.jobs_started},
      {"jobs_completed", figures.jobs_completed},
      {"jobs_canceled", figures.jobs_cancelled},
      {"jobs_failed", figures.jobs_failed},
      {"jobs_preempted", figures.jobs_preempted},
      {"jobs_pending", figures.jobs_pending},
      {"jobs_running", figures.jobs_running},
      {"schedule_cycle_last", figures.last_slice_us},
      {"schedule_cycle_max", figures.longest_slice_us},
      {"schedule_cycle_sum", figures.total_slice_us},
      {"schedule_cycle_total", figures.slices},
      {"schedule_cycle_mean", whole_mean(figures.total_slice_us, figures.slices)},
      {"schedule_cycle_per_minute", cycles_per_minute(figures)},
      {"schedule_queue_length", figures.jobs_pending},
      {"bf_last_backfilled_jobs", figures.jobs_backfilled},
      {"bf_cycle_counter", figures.passes},
      {"commits", figures.commits},
      {"commit_mean", whole_mean(figures.total_commit_us, figures.commits)},
      {"resident_bytes", figures.resident_bytes}};
  for (const auto& [name, count] : counts) out.number(name, count);
  const auto write_list = [&](std::string_view path, const std::vector<Figure>& list,
                              std::string_view name, std::string_view value) {
    out.objects(path, list, [&](const Figure& figure) {
      out.text(name, figure.name);
      out.number(value, figure.value);
    });
  };
  write_list("memory_by_part", figures.memory_bytes, "part", "bytes");
  write_list("rpcs_by_message_type", figures.requests, "message_type", "count");
}

}  // namespace bulkhead::api::inline views
