// The lines of a simulation's log.
#include <map>

#include "base/overloaded.h"
#include "base/text.h"
#include "tools/sim/faults/fault_run.h"
#include "tools/sim/faults/ground_truth.h"

namespace bulkhead::tools::inline sim {
namespace {

std::string describe_change(const ChangeJobs& change) {
  using enum JobAction;
  static const std::map<JobAction, const char*> verbs{
      {kUpdate, "update"},   {kHold, "hold"},
      {kUserHold, "uhold"},  {kRelease, "release"},
      {kRequeue, "requeue"}, {kRequeueHeld, "requeuehold"},
      {kSuspend, "suspend"}, {kResume, "resume"},
      {kTop, "top"},         {kLimitSteps, "limit the steps of"}};
  return format("{} {}", verbs.at(change.action), to_string(change.jobs.front()));
}

std::string describe_request(const Request& request) {
  const Overloaded words{
      [](const Submit& submit) {
        return format("submit to {} array '{}' dependency '{}' reservation '{}'",
                      submit.spec.partition, submit.array, submit.dependency,
                      submit.spec.reservation);
      },
      [](const SubmitHetJob& het) { return format("submit {} components", het.components.size()); },
      [](const SignalJobs& cancel) { return "cancel " + to_string(cancel.filter.jobs.front()); },
      [](const ChangeJobs& change) { return describe_change(change); },
      [](const ChangeNodes& change) {
        return format("{} {}", change.down ? "down" : (change.drain ? "drain" : "resume"),
                      change.nodes.front());
      },
      [](const ChangeReservation& change) {
        return format("{} reservation {} of {}", change.edit == Edit::kDelete ? "delete" : "make",
                      change.reservation.name, join(change.reservation.nodes, ","));
      },
      [](const CreateStep& step) { return "a step for " + step.key; },
      [](const auto&) { return std::string("another request"); },
  };
  return std::visit(words, request);
}

std::string describe_report(const control::Reported& event) {
  const Overloaded words{
      [](const Register& report) {
        std::string text = "registers, " + report.incarnation;
        for (const AttemptId attempt : report.attempts) text += ", " + attempt_text(attempt);
        return text;
      },
      [](const AttemptEnded& report) {
        return format("reports {} {}", attempt_text(report.attempt),
                      state_name(report.outcome.state));
      },
      [](const StepEnded& report) {
        return format("reports step {} of {} {}", report.step, attempt_text(report.attempt),
                      state_name(report.outcome.state));
      },
      [](const control::AgentLeft&) { return std::string("leaves"); },
      [](const auto&) { return std::string("reports its health"); },
  };
  return format("node {} on link {} {}", event.node, event.connection,
                std::visit(words, event.report));
}

std::string describe_order(const Order& order) {
  const Overloaded words{
      [](const EndAttempt&) { return "end"; },
      [](const SetAllocation&) { return "set the deadline of"; },
      [](const GrantStep&) { return "grant a step of"; },
      [](const Acknowledge&) { return "acknowledge"; },
      [](const SuspendAttempt& change) { return change.suspended ? "suspend" : "resume"; },
      [](const auto&) { return "signal"; },
  };
  return format("{} {}", std::visit(words, order.body), attempt_text(order.attempt));
}

}  // namespace

std::string describe(const control::Event& event) {
  if (const auto* asked = std::get_if<control::Asked>(&event)) {
    return format("request {} of {}: {}", asked->caller.id.client, asked->facts.user_name,
                  describe_request(asked->request));
  }
  const auto* reported = std::get_if<control::Reported>(&event);
  return reported != nullptr ? describe_report(*reported) : "timer";
}

std::string describe(const control::Effect& effect) {
  const Overloaded words{
      [](const control::SendReply& sent) {
        const auto* refusal = std::get_if<Refusal>(&sent.reply);
        return format(
            "reply to request {}{}", sent.to.client,
            refusal != nullptr ? ": " + refusal->message.text + " " + refusal->detail : "");
      },
      [](const control::SendLaunch& sent) {
        return format("link {}: launch {}", sent.to, attempt_text(attempt_of(*sent.job)));
      },
      [](const control::SendOrder& sent) {
        std::string links;
        for (const control::ConnectionId to : sent.to) links += format(" {}", to);
        return format("link{}: {}", links, describe_order(sent.order));
      },
      [](const auto&) { return std::string("another effect"); },
  };
  return std::visit(words, effect);
}

std::string describe(const Job& job) {
  std::string text = format("{} ({}) {}{}", attempt_text(attempt_of(job)), display_id(job),
                            state_name(job.state), job.hold != Hold::kNone ? " held" : "");
  if (!job.run) return text;
  for (const NodeShare& share : shares_of(job)) {
    text += format(" {}:{}", share.node, share.released ? "released" : "");
    if (!share.released) text += IndexSet::of(share.cpus).to_string();
  }
  return text;
}

}  // namespace bulkhead::tools::inline sim
