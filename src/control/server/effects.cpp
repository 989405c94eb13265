#include "control/server/effects.h"

#include "base/overloaded.h"
#include "io/log.h"

namespace bulkhead::control::inline server {
namespace {

// Beyond these, a listing is asked to come again. A job in a page takes about a kilobyte.
constexpr size_t kMostReaderLoad = 8192;
constexpr size_t kMostUnsentBytes = size_t{8} << 20;

Reply unknown_job() { return Refusal{RefusalKind::kUnknownJob, kInvalidJobId}; }

bool may_read(const AskStore& question, const Job& job) {
  return question.may_read_all || question.caller.uid == job.spec->uid;
}

Result<Reply> read_script(History& history, const AskStore& question) {
  const auto& request = std::get<ReadScript>(question.request);
  BH_LET(const std::optional<Job> job, history.find_job(request.job));
  if (!job) return unknown_job();
  if (!may_read(question, *job)) return access_denied();
  const JobSpec& spec = *job->spec;
  if (spec.kind != JobKind::kBatch) return Refusal{.message = kNoScript};
  BH_LET(std::string text,
         history.read_blob(request.environment ? spec.environment_digest : spec.script_digest));
  return Script{std::move(text)};
}

Result<Reply> answer(History& history, const ClusterConfig& config, AskStore& question) {
  JobPage& page = question.live_part;
  if (const auto* listing = std::get_if<ListJobs>(&question.request)) {
    BH_TRY(history.list_recently_ended(*listing, page.now - config.min_job_age_seconds, page));
    return std::move(page);
  }
  if (const auto* listing = std::get_if<ListHistory>(&question.request)) {
    BH_TRY(history.list(*listing, page));
    return std::move(page);
  }
  if (const auto* listing = std::get_if<ListTrail>(&question.request)) {
    BH_LET(TrailPage found, history.list(*listing));
    return found;
  }
  if (const auto* await = std::get_if<AwaitJob>(&question.request)) {
    BH_LET(std::optional<Job> job, history.find_worst(await->job));
    if (!job || (config.private_data.jobs && !may_read(question, *job))) return unknown_job();
    return Awaited{std::move(*job)};
  }
  return read_script(history, question);
}

Result<Launch> with_blobs(History& history, const Job& job) {
  if (job.spec->kind != JobKind::kBatch) return Launch{job};
  BH_LET(std::string script, history.read_blob(job.spec->script_digest));
  BH_LET(std::string environment, history.read_blob(job.spec->environment_digest));
  return Launch{job, std::move(script), std::move(environment)};
}

}  // namespace

void Effects::release(Batch& committed) {
  if (!term_.is_leading()) return;
  observations_.samples().go_over(committed, SteadyClock::now());
  std::optional<LaunchWriter> wide;
  const Overloaded carry_out{
      [&](SendReply& effect) { reply(effect); },
      [&](AskStore& effect) { ask_store(std::move(effect)); },
      [&](SendLaunch& effect) { launch(effect, wide); },
      [&](SendOrder& effect) {
        for (const ConnectionId to : effect.to) agents_.send(to, effect.order);
      },
      [&](SendWatch& effect) { agents_.send(effect.to, effect.watch); },
      [&](RunScript& effect) { scripts_.take(settings_.cluster, std::move(effect)); },
      [&](SendMail& effect) {
        mailer_.send(settings_.cluster, term_.address(), std::move(effect));
      },
  };
  for (Effect& effect : committed.effects) std::visit(carry_out, effect);
  observations_.events().publish(committed.changes);
  completions_.record(settings_.cluster, committed.changes);
}

void Effects::reply(SendReply& effect) {
  auto* view = std::get_if<ClusterView>(&effect.reply);
  if (view != nullptr) {
    view->controller_start = start_time_;
    view->log_level = log_level();
  }
  if (auto* figures = std::get_if<Diagnostics>(&effect.reply))
    figures->congested_agents = agents_.count_congested();
  if (view != nullptr && settings_.nodes->spans_hosts()) {
    view->leader = term_.leader();
    view->standbys = term_.standbys();
  }
  callers_.reply(effect.to, std::move(effect.reply));
}

// `wide` is kept from one of a batch's launches to the next.
void Effects::launch(const SendLaunch& effect, std::optional<LaunchWriter>& wide) {
  const Agents::Connection* agent = agents_.find(effect.to);
  if (agent == nullptr) return;
  const Job& job = *effect.job;
  if (wide && wide->attempt() == attempt_of(job))
    return agents_.send(effect.to, wide->for_node(agent->name));
  auto launch = with_blobs(term_.look_ups(), job);
  if (launch) {
    LaunchWriter writer(std::move(*launch));
    if (!writer.is_wide()) return agents_.send(effect.to, std::move(writer).for_node(agent->name));
    return agents_.send(effect.to, wide.emplace(std::move(writer)).for_node(agent->name));
  }
  log(Severity::kError, "cannot start job {}: {}", job.id, launch.error().message);
  const Outcome outcome{.state = JobState::kFailed,
                        .exit_code = 1,
                        .cause = Cause::kLaunchFailure,
                        .explanation = launch.error().message};
  report_({agent->name, effect.to, AttemptEnded{attempt_of(job), unix_now(), outcome}});
}

void Effects::ask_store(AskStore effect) {
  const ClientId client = effect.caller.id;
  callers_.waiters().erase(client);
  const Agents::Connection* agent = agents_.find(client.connection);
  if (agent == nullptr) return callers_.turns().end(client);
  if (reader_load_ >= kMostReaderLoad || agent->link->unsent_bytes() > kMostUnsentBytes)
    return callers_.reply(client, come_again("too many listings are under way"));
  // A page of history is as large as one of the queue, but only exists once it is its turn.
  const size_t load = 1 + effect.live_part.jobs.size();
  reader_load_ += load;
  reader_.post([this, load, cluster = settings_.cluster, question = std::move(effect)]() mutable {
    Result<Reply> found = answer(term_.listings(), *cluster, question);
    if (!found && is_outage(found.error())) found = come_again(found.error().message);
    if (!found) found = Refusal{.message = found.error().message};
    std::string bytes = encode_within_frame(*found);
    loop_.post([this, load, to = question.caller.id, bytes = std::move(bytes)]() mutable {
      reader_load_ -= load;
      callers_.reply_encoded(to, std::move(bytes));
    });
  });
}

}  // namespace bulkhead::control::inline server
