// The verbs of scontrol, besides "show", that change no job, node, partition or reservation.
#include <fcntl.h>

#include <algorithm>

#include "api/views/json/status_json.h"
#include "api/views/selection.h"
#include "base/clock.h"
#include "base/fd.h"
#include "base/users.h"
#include "front/cli/control/verbs.h"
#include "front/cli/listing/queries.h"
#include "front/cli/print_document.h"
#include "front/console/console.h"

namespace bulkhead::front::inline cli {
namespace {

// Every token has an expiry. This one is 68 years away.
constexpr int64_t kEndlessLifespan = INT32_MAX;

Result<IssueToken> read_token_wish(std::span<const std::string> words) {
  IssueToken wish;
  for (const std::string& word : words) {
    const size_t equals = word.find('=');
    const std::string key = equals == std::string::npos ? "" : to_lower(word.substr(0, equals));
    const std::string value = word.substr(equals + 1);
    if (key == "username" && !value.empty()) {
      wish.user = value;
    } else if (key != "lifespan") {
      return fail_bare(format("Invalid option: `{}`", printable(word)));
    } else if (api::is_unlimited(api::KeyAssignment{key, value})) {
      wish.lifespan = kEndlessLifespan;
    } else if (wish.lifespan = parse_number<int64_t>(value); !wish.lifespan) {
      return fail("lifespan={}: expected a number of seconds, or infinite", printable(value));
    }
  }
  return wish;
}

}  // namespace

void print_pings(const std::vector<api::Ping>& pings) {
  for (const api::Ping& ping : pings)
    print(format("Slurmctld({}) at {} is {}\n", ping.mode, printable(ping.host), ping.state()));
}

Result<> scontrol_ping(const VerbCall& call) {
  api::Session session(call.session.state_directory());
  session.set_patience(std::chrono::seconds(2));
  const Instant start = SteadyClock::now();
  const auto cluster = session.ask<ClusterView>(ShowCluster{.without_nodes = true});
  const auto latency =
      std::chrono::duration_cast<std::chrono::microseconds>(SteadyClock::now() - start);
  const std::vector<api::Ping> pings =
      cluster ? api::pings_of(*cluster) : std::vector<api::Ping>{{short_host_name()}};
  if (wants_document(call.line)) {
    BH_LET(api::Document document, open_document(call.line));
    document.objects("pings", pings,
                     [&](const api::Ping& ping) { api::write_ping(document, ping, latency); });
    finish_document(document, call.line, cluster ? cluster->name : "");
  } else {
    print_pings(pings);
  }
  if (!cluster) return report_refusal("", cluster.error());
  return {};
}

Result<> scontrol_completing(const VerbCall& call) {
  BH_LET(const JobPage queue,
         fetch_queue(call.session, {.filter = {.states = {JobState::kCompleting}}}));
  for (const JobView& view : queue.jobs) {
    const Job& job = view.job;
    if (!job.run) continue;
    std::vector<NodeShare> shares = shares_of(job);
    std::erase_if(shares, [](const NodeShare& share) { return share.released; });
    const int64_t seconds = job.end_time != 0 ? std::max<int64_t>(0, queue.now - job.end_time) : 0;
    print(format("JobId={} EndTime={} CompletingTime={} Nodes(COMPLETING)={}\n", job.id,
                 api::time_cell(job.end_time, "Unknown").text,
                 api::long_duration_cell(seconds).text, api::folded_nodes(shares)));
  }
  return {};
}

Result<> scontrol_write(const VerbCall& call) {
  const auto words = call.words;
  if (!words.empty() && words.size() <= 2 && api::abbreviates(words[0], "config", 1))
    return write_config(call, words.size() == 2 ? words[1] : "");
  if (words.size() < 2 || words.size() > 3 || !api::abbreviates(words[0], "batch_script", 5))
    return fail("write takes \"batch_script JOB [FILE]\" or \"config [FILE]\"");
  BH_LET(const JobSelector selector, api::parse_one_job(words[1]));
  JobId job = selector.id;
  if (selector.tasks) {
    BH_LET(const JobPage queue, fetch_queue(call.session, {.filter = {.jobs = {selector}},
                                                           .with_recently_ended = true}));
    if (!queue.jobs.empty()) job = queue.jobs.front().job.id;
  }
  const auto script = call.session.ask<Script>(ReadScript{job});
  if (!script) return report_refusal("job script retrieval failed", script.error());
  const std::string path = words.size() == 3 ? words[2] : format("slurm-{}.sh", job);
  if (path == "-") return finish_with(script->text);
  BH_LET(const Fd file, open_file(path, O_WRONLY | O_CREAT | O_TRUNC, 0666));
  if (const auto written = write_all(file.get(), script->text); !written)
    return fail("{}: {}", path, written.error().message);
  return finish_with(format("batch script for job {} written to {}\n", job, printable(path)));
}

// Nodes are ready as soon as a job has them, so there is nothing to wait for.
Result<> scontrol_wait_job(const VerbCall& call) {
  BH_LET(const JobSelector job,
         api::parse_one_job(join({call.words.begin(), call.words.end()}, " ")));
  BH_LET(const JobPage queue, fetch_queue(call.session, {.filter = {.jobs = {job}}}));
  if (queue.jobs.empty() || !queue.jobs.front().job.run)
    return fail("Job {} is not running", to_string(job));
  if (!call.line.has("quiet")) print_message("Nodes are ready for job " + to_string(job));
  return {};
}

Result<> scontrol_notify(const VerbCall& call) {
  if (call.words.size() < 2) return fail_bare("too few arguments for keyword:notify");
  BH_LET(JobSelector job, api::parse_one_job(call.words.front()));
  const NotifyJob request{std::move(job), join({call.words.begin() + 1, call.words.end()}, " ")};
  return send_change(call, request, "job notify failure: ");
}

Result<> scontrol_set_debug(const VerbCall& call) {
  if (call.words.empty()) return fail_bare("too few arguments for keyword:setdebug");
  if (call.words.size() > 1) return fail("setdebug sets the level of the controller's log only");
  const std::optional<LogLevel> level = parse_log_level(to_lower(call.words.front()));
  if (!level) return fail_bare("invalid debug level: " + printable(call.words.front()));
  return send_change(call, UpkeepRequest{SetLogLevel{*level}}, "slurm_set_debug_level error: ");
}

Result<> scontrol_token(const VerbCall& call) {
  BH_LET(IssueToken wish, read_token_wish(call.words));
  const auto token = call.session.ask<IssuedToken>(Observation{std::move(wish)});
  if (!token) {
    (void)report_refusal("slurm_fetch_token: error with request", token.error());
    return fail_bare("Error fetching token");
  }
  return finish_with(format("SLURM_JWT={}\n", token->text));
}

}  // namespace bulkhead::front::inline cli
