#include "control/server/request_pipeline.h"

#include "control/server/jwt.h"
#include "control/server/lua_fields.h"
#include "control/server/request_traits.h"
#include "model/het_job.h"
#include "wire/codec.h"

namespace bulkhead::control::inline server {
namespace {

// Each is looked up in the store while the loop waits.
constexpr size_t kMostNamedJobs = 5000;
// Of one user's requests. Those that only the loop serves may be many, to share a commit.
constexpr size_t kSlowRequestsAtOnce = 4;
constexpr size_t kQuickRequestsAtOnce = 512;
constexpr size_t kTokenChecksAtOnce = 3;  // fewer than there are threads for them

Decision<Request> read_request(const ClientRequest& message, bool has_filter) {
  auto request = decode<Request>(message.request);
  if (!request) return refuse("The controller cannot read this request; is it an older release?");
  if (count_look_ups(*request, has_filter) > kMostNamedJobs) {
    return refuse(
        format("A dependency, a requeue or an update can name at most {} jobs", kMostNamedJobs));
  }
  if (submissions_in(*request).size() > kMostComponents)
    return refuse(format("A heterogeneous job can have at most {} components", kMostComponents));
  if (!message.token.empty()) {
    BH_TRY(check_token_form(message.token));
    if (traits_of(*request).needs_own_process) return denied("a token can start only batch jobs");
  }
  return std::move(*request);
}

}  // namespace

// A request waits encoded, since it may take many times the memory once it is decoded.
struct RequestPipeline::Pending {
  Caller caller;
  std::string host;
  std::string bytes;
  Turns::Kind turn = Turns::Kind::kOther;
  std::optional<Request> decoded;  // only for as long as it has not had to wait
  UnixTime token_expiry = 0;
};

void RequestPipeline::take(ConnectionId id, const Agents::Connection& agent,
                           ClientRequest& message) {
  const Caller caller{{id, message.client}, agent.name,  message.uid,
                      message.gid,          message.pid, message.host_uptime};
  Decision<Request> request = read_request(message, settings_.filter != nullptr);
  if (!request) return callers_.reply(caller.id, request.error());
  const RequestTraits traits = traits_of(*request);
  if (traits.may_wait) callers_.waiters().insert(caller.id);
  const auto pending = std::make_shared<Pending>(Pending{
      caller, agent.hello.host, std::move(message.request), traits.turn, std::move(*request)});
  if (message.token.empty()) {
    await_turn(pending);
  } else {
    check_token(pending, std::move(message.token));
  }
  pending->decoded.reset();
}

void RequestPipeline::check_token(const std::shared_ptr<Pending>& pending, std::string token) {
  const auto go_on = [this, pending](const Decision<Bearer>& bearer) {
    Caller& caller = pending->caller;
    if (!bearer) return callers_.reply(caller.id, bearer.error());
    caller = {caller.id, caller.node, bearer->uid, bearer->gid};
    pending->token_expiry = bearer->expiry;
    callers_.turns().end(caller.id);
    await_turn(pending);
  };
  if (const auto bearer = tokens_.recall(token)) return go_on(*bearer);
  const Turns::Claim claim{pending->caller.id, pending->caller.uid, Turns::Kind::kTokenCheck,
                           kTokenChecksAtOnce, pending->bytes.size() + token.size()};
  take_turn(claim, [this, token = std::move(token), go_on] { tokens_.check(token, go_on); });
}

void RequestPipeline::await_turn(const std::shared_ptr<Pending>& pending) {
  const bool is_slow = pending->turn == Turns::Kind::kListing || is_filtered(pending->turn);
  take_turn({pending->caller.id, pending->caller.uid, pending->turn,
             is_slow ? kSlowRequestsAtOnce : kQuickRequestsAtOnce, pending->bytes.size()},
            [this, pending] { find_user(pending); });
}

void RequestPipeline::take_turn(const Turns::Claim& claim, Callback begin) {
  if (!callers_.turns().take(claim, std::move(begin)))
    callers_.reply(claim.client, come_again("too many of your requests are waiting"));
}

void RequestPipeline::find_user(const std::shared_ptr<Pending>& pending) {
  const Caller& caller = pending->caller;
  if (hooks_.is_reconfiguring())
    return callers_.reply(caller.id, come_again("the controller is taking up a new configuration"));
  auto go_on = [this, pending](const Identity& identity) {
    if (!pending->decoded) pending->decoded = decode<Request>(pending->bytes);
    if (!pending->decoded) return callers_.turns().end(pending->caller.id);
    const auto asked =
        std::make_shared<Asked>(Asked{pending->caller, std::move(*pending->decoded)});
    figures_.count_request(asked->caller, asked->request);
    for (Submit& submit : submissions_in(asked->request)) {
      submit.spec.admin_comment.clear();
      // AllocNodes judges by it, so the command's word will not do.
      submit.spec.submit_host = pending->host;
    }
    asked->facts.token_expiry = pending->token_expiry;
    asked->facts.user_name = identity.name;
    asked->facts.group_names = identity.group_names;
    if (is_filtered(pending->turn)) return filter(asked);
    pass_on(*asked, {});
  };
  // Whoever has just been added to a group expects to be let into its partition.
  if (pending->turn == Turns::Kind::kSubmission)
    return users_.find(caller.uid, caller.gid, std::move(go_on));
  users_.find_recent(caller.uid, caller.gid, std::move(go_on));
}

// The site's script may call programs, so it runs off the loop.
void RequestPipeline::filter(const std::shared_ptr<Asked>& asked) {
  const KnownRecords known = committer_.records();
  const auto* change = std::get_if<ChangeJobs>(&asked->request);
  if (!described_partitions_) {
    std::vector<LuaRecord> records;
    for (const Partition& each : known.controller.partitions())
      records.push_back(describe_partition(each));
    described_partitions_ = std::make_shared<const std::vector<LuaRecord>>(std::move(records));
  }
  FilterContext context{described_partitions_,
                        known.controller.default_account(asked->facts.user_name)};
  for (size_t i = 0; change != nullptr && i < change->jobs.size(); ++i) {
    auto job = known.history.find_job(change->jobs[i].id);
    if (!job) return pass_on(*asked, refuse(job.error().message));
    if (*job) context.jobs.push_back(std::move(**job));
  }
  filterer_.post([this, asked, script = settings_.filter, context = std::move(context)] {
    loop_.post(
        [this, asked, filtered = script->apply(*asked, context)] { pass_on(*asked, filtered); });
  });
}

void RequestPipeline::pass_on(Asked& asked, const Decision<>& filtered) {
  const ClientId client = asked.caller.id;
  const RequestTraits traits = traits_of(asked.request);
  const bool is_gone = !callers_.is_connected(client);
  // A turn lasts until the reply, unless that may take long or the slow part is over.
  if (is_gone || traits.may_wait || is_filtered(traits.turn)) callers_.turns().end(client);
  if (is_gone || (traits.may_wait && !callers_.waiters().contains(client))) return;
  if (hooks_.serve(asked)) return;
  asked.facts.storage_fault = committer_.storage_fault();
  if (const auto gathered = gather_facts(committer_.records(), asked); !gathered)
    return callers_.reply(client, Refusal{.message = gathered.error().message});
  // A repeated submission has its job, whatever the script says the second time.
  if (!filtered && !asked.facts.earlier_submission) return callers_.reply(client, filtered.error());
  if (std::holds_alternative<ChangePartition>(asked.request)) forget_partitions();
  committer_.apply(std::move(asked));
}

}  // namespace bulkhead::control::inline server
