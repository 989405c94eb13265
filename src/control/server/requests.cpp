#include <algorithm>
#include <type_traits>

#include "base/environment.h"
#include "control/server/jwt.h"
#include "control/server/lua_fields.h"
#include "control/server/server.h"
#include "wire/codec.h"

namespace bulkhead {
namespace {

constexpr size_t kMostEndedToRequeue = 20'000;
// Each is looked up in the store while the loop waits.
constexpr size_t kMostNamedJobs = 5000;
// Of one user's requests. Those that only the loop serves may be many, to share a commit.
constexpr size_t kSlowRequestsAtOnce = 4;
constexpr size_t kQuickRequestsAtOnce = 512;
constexpr size_t kTokenChecksAtOnce = 3;  // fewer than there are threads for them

// The store does not have these batches yet. The older comes first.
using Uncommitted = std::vector<const Changes*>;

std::string_view dependency_text(const Request& request) {
  if (const auto* submit = std::get_if<Submit>(&request)) return submit->dependency;
  const auto* change = std::get_if<ChangeJobs>(&request);
  if (change != nullptr && change->edits.dependency) return *change->edits.dependency;
  return {};
}

Result<std::optional<JobId>> find_submission(History& history, const Uncommitted& batches,
                                             UserId uid, const std::string& key) {
  for (const Changes* changes : batches) {
    for (const SubmissionKey& each : changes->keys) {
      if (each.uid == uid && each.key == key) return each.job;
    }
  }
  return history.find_submission(uid, key);
}

Result<std::vector<EndedJob>> find_ended_targets(History& history, const Uncommitted& batches,
                                                 const Dependencies& dependencies) {
  std::set<JobId> targets;
  for (const Dependency& item : dependencies.items) targets.insert(item.job);
  std::map<JobId, EndedJob> ended;
  for (const JobId target : targets) {
    BH_LET(std::vector<EndedJob> stored, history.find_ended(target));
    for (EndedJob& job : stored) ended[job.id] = std::move(job);
  }
  for (const Changes* changes : batches) {
    for (const Job& job : changes->jobs) {
      const bool named = targets.contains(job.id) || targets.contains(order_of(job));
      if (named && is_final(job.state)) ended[job.id] = summarise_ended(job);
    }
  }
  std::vector<EndedJob> list;
  for (auto& [id, job] : ended) list.push_back(std::move(job));
  return list;
}

// One for each job or array of which a named part is not live, since the store reads all of an
// array's rows to find any of its tasks.
std::map<JobId, JobSelector> selectors_of_ended(const Controller& controller,
                                                const std::vector<JobSelector>& named) {
  std::map<JobId, JobSelector> selectors;
  std::map<JobId, std::vector<uint32_t>> tasks;
  for (const JobSelector& selector : named) {
    if (controller.is_wholly_live(selector)) continue;
    const bool is_one_task = selector.tasks && selector.tasks->size() == 1;
    if (is_one_task) tasks[selector.id].push_back(selector.tasks->front());
    if (!is_one_task && !selectors.emplace(selector.id, selector).second)
      selectors[selector.id].tasks.reset();
  }
  for (auto& [id, singles] : tasks) {
    if (!selectors.emplace(id, JobSelector{id, IndexSet::of(std::move(singles))}).second)
      selectors[id].tasks.reset();
  }
  return selectors;
}

Result<std::vector<Job>> find_ended_records(History& history, const Uncommitted& batches,
                                            const std::map<JobId, JobSelector>& selectors) {
  std::map<JobId, Job> latest;
  for (const auto& [id, selector] : selectors) {
    BH_LET(std::vector<Job> stored, history.find_ended_records(selector, kMostEndedToRequeue + 1));
    for (Job& job : stored) latest[job.id] = std::move(job);
    if (latest.size() > kMostEndedToRequeue) {
      return fail("At most {} ended jobs can be requeued at once", kMostEndedToRequeue);
    }
  }
  for (const Changes* changes : batches) {
    for (const Job& job : changes->jobs) {
      if (!selectors.contains(job.id) && !selectors.contains(order_of(job))) continue;
      Job& known = latest[job.id];
      if (job.attempt >= known.attempt) known = job;
    }
  }
  std::vector<Job> list;
  for (auto& [id, job] : latest) {
    if (is_final(job.state) && job.state != JobState::kRequeued) list.push_back(std::move(job));
  }
  return list;
}

template <class Body>
bool is_observation(const Request& request) {
  const auto* observation = std::get_if<Observation>(&request);
  return observation != nullptr && std::holds_alternative<Body>(observation->body);
}

bool may_wait(const Request& request) {
  if (const auto* submit = std::get_if<Submit>(&request)) return submit->test_only;
  if (const auto* listing = std::get_if<ListJobs>(&request)) return listing->with_estimates;
  return std::holds_alternative<AwaitJob>(request) || std::holds_alternative<CreateStep>(request) ||
         std::holds_alternative<ExplainJob>(request) || is_observation<AwaitEvents>(request);
}

bool sets_up_a_job(const Request& request) {
  const auto* change = std::get_if<ChangeJobs>(&request);
  return std::holds_alternative<Submit>(request) ||
         (change != nullptr && change->action == JobAction::kUpdate);
}

bool requeues(const Request& request) {
  const auto* change = std::get_if<ChangeJobs>(&request);
  return change != nullptr &&
         (change->action == JobAction::kRequeue || change->action == JobAction::kRequeueHeld);
}

size_t count_look_ups(const Request& request, bool is_filtered) {
  const std::string_view text = dependency_text(request);
  const auto times = [text](char mark) { return std::count(text.begin(), text.end(), mark); };
  // "afterok:1:2,afterany:3", or "1,2,3"
  size_t count = std::max(times(':'), times(',') + times('?'));
  const auto* change = std::get_if<ChangeJobs>(&request);
  if (change != nullptr && (requeues(request) || (is_filtered && sets_up_a_job(request)))) {
    count += change->jobs.size();
  }
  return count;
}

Turns::Kind kind_of_turn(const Request& request) {
  if (sets_up_a_job(request)) return Turns::Kind::kSubmission;
  if (is_observation<ReadTimeline>(request) || is_observation<ShowLedger>(request) ||
      is_observation<IssueToken>(request)) {
    return Turns::Kind::kListing;
  }
  const bool reads = std::visit(
      []<class T>(const T&) {
        return std::is_same_v<T, ListJobs> || std::is_same_v<T, ListHistory> ||
               std::is_same_v<T, ShowCluster> || std::is_same_v<T, ReadScript> ||
               std::is_same_v<T, ExplainJob> || std::is_same_v<T, ShowDiagnostics> ||
               std::is_same_v<T, AccountsRequest>;
      },
      request);
  return reads ? Turns::Kind::kListing : Turns::Kind::kOther;
}

// The process that passes a token on is not the user's, so nothing may live and die with it.
Decision<> check_suits_token(const Request& request, std::string_view token) {
  BH_TRY(check_token_form(token));
  const auto* submit = std::get_if<Submit>(&request);
  if ((submit != nullptr && submit->spec.kind != JobKind::kBatch) ||
      std::holds_alternative<CreateStep>(request)) {
    return denied("a token can start only batch jobs");
  }
  return {};
}

Refusal too_many_waiting() {
  return {RefusalKind::kUnavailable, kNoContact, "too many of your requests are waiting"};
}

}  // namespace

// A request waits encoded, since it may take many times the memory once it is decoded.
struct Server::Pending {
  Caller caller;
  std::string host;
  std::string bytes;
  Turns::Kind kind = Turns::Kind::kOther;
  std::optional<Request> decoded;  // only for as long as it has not had to wait
  UnixTime token_expiry = 0;

  void act_for(const Bearer& bearer) {
    caller = {caller.id, caller.node, bearer.uid, bearer.gid};
    token_expiry = bearer.expiry;
  }
};

void Server::take_request(ConnectionId id, ClientRequest& message) {
  const Agents::Connection& agent = *agents_.find(id);
  const Caller caller{{id, message.client}, agent.name,  message.uid,
                      message.gid,          message.pid, message.host_uptime};
  auto request = decode<Request>(message.request);
  if (!request) {
    return reply(
        caller.id,
        Refusal{.message = "The controller cannot read this request; is it an older release?"});
  }
  if (count_look_ups(*request, settings_.filter != nullptr) > kMostNamedJobs) {
    return reply(
        caller.id,
        Refusal{.message = format("A dependency, a requeue or an update can name at most {} jobs",
                                  kMostNamedJobs)});
  }
  if (!message.token.empty()) {
    const Decision<> allowed = check_suits_token(*request, message.token);
    if (!allowed) return reply(caller.id, allowed.error());
  }
  if (may_wait(*request)) waiters_.insert(caller.id);
  const auto pending =
      std::make_shared<Pending>(Pending{caller, agent.hello.host, std::move(message.request),
                                        kind_of_turn(*request), std::move(request)});
  if (message.token.empty()) {
    queue_request(pending);
  } else {
    check_token(pending, std::move(message.token));
  }
  pending->decoded.reset();
}

void Server::check_token(const std::shared_ptr<Pending>& pending, std::string token) {
  if (const auto bearer = tokens_.recall(token)) {
    pending->act_for(*bearer);
    return queue_request(pending);
  }
  const Caller& caller = pending->caller;
  const Turns::Claim claim{caller.id, caller.uid, Turns::Kind::kTokenCheck, kTokenChecksAtOnce,
                           pending->bytes.size() + token.size()};
  const auto go_on = [this, pending](const Decision<Bearer>& bearer) {
    if (!bearer) return reply(pending->caller.id, bearer.error());
    turns_.end(pending->caller.id);
    pending->act_for(*bearer);
    queue_request(pending);
  };
  if (!turns_.take(claim, [this, token = std::move(token), go_on] { tokens_.check(token, go_on); }))
    reply(caller.id, too_many_waiting());
}

void Server::queue_request(const std::shared_ptr<Pending>& pending) {
  const Caller& caller = pending->caller;
  const bool is_slow = pending->kind == Turns::Kind::kListing ||
                       (pending->kind == Turns::Kind::kSubmission && settings_.filter != nullptr);
  const Turns::Claim claim{caller.id, caller.uid, pending->kind,
                           is_slow ? kSlowRequestsAtOnce : kQuickRequestsAtOnce,
                           pending->bytes.size()};
  if (!turns_.take(claim, [this, pending] { begin_request(pending); }))
    reply(caller.id, too_many_waiting());
}

void Server::begin_request(const std::shared_ptr<Pending>& pending) {
  const Caller& caller = pending->caller;
  if (next_settings_ || !unregistered_.empty()) {
    return reply(caller.id, Refusal{RefusalKind::kUnavailable, kNoContact,
                                    "the controller is taking up a new configuration"});
  }
  auto go_on = [this, pending](const Identity& identity) {
    if (!pending->decoded) pending->decoded = decode<Request>(pending->bytes);
    if (!pending->decoded) return turns_.end(pending->caller.id);
    const auto asked =
        std::make_shared<Asked>(Asked{pending->caller, std::move(*pending->decoded)});
    figures_.count_request(asked->caller.id, asked->request);
    if (auto* submit = std::get_if<Submit>(&asked->request)) {
      submit->spec.admin_comment.clear();
      // AllocNodes judges by it, so the command's word will not do.
      submit->spec.submit_host = pending->host;
    }
    asked->facts.token_expiry = pending->token_expiry;
    asked->facts.user_name = identity.name;
    asked->facts.group_names = identity.group_names;
    filter_request(asked);
  };
  // Whoever has just been added to a group expects to be let into its partition.
  if (pending->kind == Turns::Kind::kSubmission)
    return users_.find(caller.uid, caller.gid, std::move(go_on));
  users_.find_recent(caller.uid, caller.gid, std::move(go_on));
}

// The site's script may call programs, so it runs off the loop.
void Server::filter_request(const std::shared_ptr<Asked>& asked) {
  if (!settings_.filter || !sets_up_a_job(asked->request)) return pass_on(*asked, {});
  const auto* change = std::get_if<ChangeJobs>(&asked->request);
  if (!described_partitions_) {
    std::vector<LuaRecord> records;
    for (const Partition& each : controller_->partitions())
      records.push_back(describe_partition(each));
    described_partitions_ = std::make_shared<const std::vector<LuaRecord>>(std::move(records));
  }
  FilterContext context{described_partitions_,
                        controller_->default_account(asked->facts.user_name)};
  for (size_t i = 0; change != nullptr && i < change->jobs.size(); ++i) {
    auto job = look_ups_->find_job(change->jobs[i].id);
    if (!job) return pass_on(*asked, refuse(job.error().message));
    if (*job) context.jobs.push_back(std::move(**job));
  }
  filterer_.post([this, asked, filter = settings_.filter, context = std::move(context)] {
    loop_.post(
        [this, asked, filtered = filter->apply(*asked, context)] { pass_on(*asked, filtered); });
  });
}

void Server::pass_on(Asked& asked, const Decision<>& filtered) {
  const ClientId client = asked.caller.id;
  const bool is_gone = agents_.find(client.connection) == nullptr;
  // A turn lasts until the reply, unless that may take long or the slow part is over.
  if (is_gone || may_wait(asked.request) || (settings_.filter && sets_up_a_job(asked.request))) {
    turns_.end(client);
  }
  if (is_gone || (may_wait(asked.request) && !waiters_.contains(client))) return;
  if (std::holds_alternative<UpkeepRequest>(asked.request)) return take_upkeep_request(asked);
  if (std::holds_alternative<Observation>(asked.request)) return take_observation(asked);
  if (const auto gathered = gather_facts(asked); !gathered) {
    return reply(client, Refusal{.message = gathered.error().message});
  }
  // A repeated submission has its job, whatever the script says the second time.
  if (!filtered && !asked.facts.earlier_submission) return reply(client, filtered.error());
  if (std::holds_alternative<ChangePartition>(asked.request)) described_partitions_.reset();
  apply(std::move(asked));
}

Result<> Server::gather_facts(Asked& asked) {
  Facts& facts = asked.facts;
  facts.storage_fault = storage_fault_;
  Uncommitted batches{&controller_->open_changes()};
  if (committing_) batches.insert(batches.begin(), &committing_->changes);
  if (auto* submit = std::get_if<Submit>(&asked.request)) {
    BH_LET(facts.earlier_submission,
           find_submission(*look_ups_, batches, asked.caller.uid, submit->key));
    if (submit->spec.kind == JobKind::kBatch) {
      facts.blobs.push_back(make_blob(std::move(submit->script)));
      facts.blobs.push_back(make_blob(pack_environment(submit->environment)));
    }
  }
  const auto dependencies = Dependencies::parse(dependency_text(asked.request));
  if (dependencies && !dependencies->items.empty()) {
    BH_LET(facts.ended, find_ended_targets(*look_ups_, batches, *dependencies));
  }
  if (requeues(asked.request)) {
    const std::vector<JobSelector>& named = std::get<ChangeJobs>(asked.request).jobs;
    BH_LET(facts.ended_records,
           find_ended_records(*look_ups_, batches, selectors_of_ended(*controller_, named)));
  }
  return {};
}

}  // namespace bulkhead
