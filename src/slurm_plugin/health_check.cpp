#include "slurm_plugin/health_check.h"

#include "base/text.h"
#include "node/contain/host.h"
#include "node/ledger/ledger_text.h"

namespace bulkhead::slurm_plugin {
namespace {

constexpr std::string_view kReasonOpening = "bulkhead-health: ";
constexpr std::string_view kReasonClosing = " (resumes by itself)";

// Less the "[user@time]" that scontrol adds.
std::string_view shown_reason(std::string_view shown) {
  constexpr std::string_view kKey = "Reason=";
  for (std::string_view line : split(shown, '\n')) {
    line = trim(line);
    if (line.starts_with(kKey)) return line.substr(0, line.rfind(" [")).substr(kKey.size());
  }
  return {};
}

bool is_own_reason(std::string_view reason) {
  return reason.starts_with(kReasonOpening) && reason.ends_with(kReasonClosing);
}

Result<std::string> find_problem(const SlurmNode& node, bool is_drained_by_us) {
  BH_LET(const node::Ledger ledger, node.sample_ledger());
  const node::LedgerSummary summary = ledger.summarise();
  // A loss near the threshold must not drain and resume the node by turns.
  const uint64_t threshold = node::read_host_memory().total / (is_drained_by_us ? 125 : 100) *
                             node.settings().drain_percent;
  if (threshold > 0 && static_cast<uint64_t>(summary.lost) >= threshold)
    return node::describe_loss(summary) + "; see bulkhead ledger";
  for (const SlurmCheck& check : node.check()) {
    if (check.breaks_jobs) return format("{}: {}; see bulkhead doctor", check.name, check.problem);
  }
  return "";
}

}  // namespace

std::string drain_reason_for(std::string_view problem) {
  return format("{}{}{}", kReasonOpening, printable(problem), kReasonClosing);
}

HealthAction decide_health(std::string_view shown, std::string_view problem) {
  const std::string state = shown_value(shown, "State");
  const auto is = [&](const char* word) { return state.find(word) != std::string::npos; };
  const std::string_view reason = shown_reason(shown);
  if (state.empty() || is("DOWN") || is("FAIL") || is("REBOOT")) return HealthAction::kNothing;
  if (!is("DRAIN")) return problem.empty() ? HealthAction::kNothing : HealthAction::kDrain;
  if (!is_own_reason(reason)) return HealthAction::kNothing;
  if (problem.empty()) return HealthAction::kResume;
  return reason == drain_reason_for(problem) ? HealthAction::kNothing : HealthAction::kDrain;
}

Result<HealthReport> check_health(const SlurmNode& node, bool is_dry_run) {
  const Scontrol scontrol = node.scontrol();
  const std::vector<std::string> show{"show", "node", node.name()};
  BH_LET(std::string shown, scontrol.run(show));
  BH_LET(const std::string problem, find_problem(node, is_own_reason(shown_reason(shown))));
  const std::string found = format("{}: {}", node.name(), problem.empty() ? "healthy" : problem);
  if (decide_health(shown, problem) == HealthAction::kNothing)
    return HealthReport{found, problem.empty()};
  // The admin may have been at the node meanwhile.
  BH_LET(shown, scontrol.run(show));
  const HealthAction action = decide_health(shown, problem);
  if (action == HealthAction::kNothing) return HealthReport{found, problem.empty()};
  const bool drains = action == HealthAction::kDrain;
  const char* deed = drains ? "drained" : "resumed";
  if (is_dry_run || (drains && node.only_warns()))
    return HealthReport{format("{}; it would be {}", found, deed)};
  std::vector<std::string> update{"update", "NodeName=" + node.name(),
                                  drains ? "State=DRAIN" : "State=UNDRAIN"};
  if (drains) update.push_back("Reason=" + drain_reason_for(problem));
  BH_TRY(scontrol.run(update));
  return HealthReport{format("{}; {}", found, deed)};
}

}  // namespace bulkhead::slurm_plugin
