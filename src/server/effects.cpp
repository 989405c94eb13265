#include <unistd.h>

#include "base/overloaded.h"
#include "io/log.h"
#include "server/server.h"
#include "wire/codec.h"

namespace bulkhead {
namespace {

Reply unknown_job() { return Refusal{RefusalKind::kUnknownJob, "Invalid job id specified"}; }

Result<Reply> read_script(History& history, const Caller& caller, JobId id) {
  BH_LET(const std::optional<Job> job, history.find_job(id));
  if (!job) return unknown_job();
  if (caller.uid != job->spec->uid && caller.uid != 0 && caller.uid != geteuid()) {
    return Refusal{RefusalKind::kDenied, "Access/permission denied"};
  }
  if (job->spec->kind != JobKind::kBatch) return Refusal{.message = "Job script not specified"};
  BH_LET(std::string text, history.read_blob(job->spec->script_digest));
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
  if (const auto* await = std::get_if<AwaitJob>(&question.request)) {
    BH_LET(std::optional<Job> job, history.find_worst(await->job));
    return job ? Awaited{std::move(*job)} : unknown_job();
  }
  return read_script(history, question.caller, std::get<ReadScript>(question.request).job);
}

Result<Launch> with_blobs(History& history, const Job& job) {
  if (job.spec->kind != JobKind::kBatch) return Launch{job};
  BH_LET(std::string script, history.read_blob(job.spec->script_digest));
  BH_LET(std::string environment, history.read_blob(job.spec->environment_digest));
  return Launch{job, std::move(script), std::move(environment)};
}

}  // namespace

void Server::release(Batch& batch) {
  const Overloaded carry_out{
      [&](SendReply& effect) {
        send(effect.to.connection, ClientReply{effect.to.client, encode(effect.reply)});
      },
      [&](AskStore& effect) { ask_store(std::move(effect)); },
      [&](SendLaunch& effect) { launch(effect); },
      [&](SendOrder& effect) { send(effect.to, std::move(effect.order)); },
      [&](SendWatch& effect) { send(effect.to, effect.watch); },
      [&](SendMail& effect) {
        log(Severity::kWarning, "no mail is sent for job {}", effect.job.id);
      },
  };
  for (Effect& effect : batch.effects) std::visit(carry_out, effect);
}

void Server::send(ConnectionId to, decltype(ToAgent::body) body) {
  const auto connection = connections_.find(to);
  if (connection == connections_.end()) return;
  connection->second.link->send(encode(ToAgent{store_->epoch(), std::move(body)}));
}

void Server::launch(SendLaunch& effect) {
  const auto connection = connections_.find(effect.to);
  if (connection == connections_.end()) return;
  auto launch = with_blobs(*look_ups_, effect.job);
  if (launch) return send(effect.to, std::move(*launch));
  log(Severity::kError, "cannot start job {}: {}", effect.job.id, launch.error().message);
  const Outcome outcome{.state = JobState::kFailed,
                        .exit_code = 1,
                        .cause = std::string(kCauseLaunchFailure),
                        .explanation = launch.error().message};
  take_report({connection->second.node, effect.to,
               AttemptEnded{attempt_of(effect.job), unix_now(), outcome}});
}

void Server::ask_store(AskStore effect) {
  reader_.post([this, question = std::move(effect)]() mutable {
    const Result<Reply> reply = answer(*history_, config_, question);
    std::string bytes = encode(reply ? *reply : Refusal{.message = reply.error().message});
    loop_.post([this, to = question.caller.id, bytes = std::move(bytes)]() mutable {
      send(to.connection, ClientReply{to.client, std::move(bytes)});
    });
  });
}

}  // namespace bulkhead
