// The words for a limit that holds a job back.
#include <algorithm>
#include <map>
#include <tuple>

#include "control/accounts/limit_check.h"
#include "control/accounts/vocabulary.h"

namespace bulkhead::control::inline accounts {
namespace {

using enum LimitKind;

// In a pattern, * is the TRES and ~ is "QOS" or "Assoc". Slurm spells some of them irregularly.
struct ReasonPattern {
  LimitKind kind{};
  std::string_view usual;
  std::string_view cpu;
  std::string_view node;
  std::string_view memory;
};

constexpr ReasonPattern kPatterns[] = {
    {kGrpJobs, "~GrpJobsLimit"},
    {kGrpWall, "~GrpWallLimit"},
    {kGrpSubmit, "~GrpSubmitJobsLimit"},
    {kMaxJobsPerAccount, "MaxJobsPerAccount"},
    {kMaxSubmitPerAccount, "MaxSubmitJobsPerAccount"},
    {kMaxWall, "~MaxWallDurationPerJobLimit"},
    {kGrpTres, "~Grp*", "~GrpCpuLimit", "~GrpNodeLimit", "~GrpMemLimit"},
    {kGrpTresMins, "~Grp*Minutes", "~GrpCPUMinutesLimit"},
    {kGrpTresRunMins, "~Grp*RunMinutes", "~GrpCPURunMinutesLimit"},
    {kMaxTresMins, "~Max*MinutesPerJob", "~MaxCpuMinutesPerJobLimit"},
    {kMaxTres, "~Max*PerJob", "~MaxCpuPerJobLimit", "~MaxNodePerJobLimit"},
    {kMaxTresPerNode, "~Max*PerNode"},
    {kMinTres, "~Min*", "~MinCpuNotSatisfied"},
    {kMaxTresPerAccount, "Max*PerAccount"},
    {kMaxTresPerUser, "~Max*PerUser", "~MaxCpuPerUserLimit", "~MaxNodePerUserLimit"},
    {kMaxTresRunMinsPerAccount, "Max*RunMinsPerAccount"},
    {kMaxTresRunMins, "Max*RunMinsPerUser"},
};

// By how the name of a TRES begins. The last stands for any other, and for none.
constexpr std::pair<std::string_view, std::string_view> kTresWords[] = {
    {"cpu", "Cpu"},    {"node", "Node"},        {"mem", "Memory"}, {"billing", "Billing"},
    {"gres/", "GRES"}, {"license/", "License"}, {"", "Unknown"}};

std::string spell(const ReasonPattern& pattern, bool of_qos, std::string_view tres,
                  std::string_view word) {
  std::string_view chosen = tres == "cpu"    ? pattern.cpu
                            : tres == "node" ? pattern.node
                            : tres == "mem"  ? pattern.memory
                                             : "";
  if (chosen.empty()) chosen = pattern.usual;
  if (tres == "mem" && !of_qos) word = "Mem";
  std::string reason;
  for (const char& c : chosen) {
    reason += c == '*' ? word : c == '~' ? (of_qos ? "QOS" : "Assoc") : std::string_view(&c, 1);
  }
  return reason;
}

using Reasons = std::map<std::tuple<LimitKind, bool, std::string_view>, std::string>;

Reasons spell_every_reason() {
  Reasons reasons = {{{kMaxJobs, true, ""}, "QOSMaxJobsPerUserLimit"},
                     {{kMaxJobs, false, ""}, "AssocMaxJobsLimit"},
                     {{kMaxSubmit, true, ""}, "QOSMaxSubmitJobPerUserLimit"},
                     {{kMaxSubmit, false, ""}, "AssocMaxSubmitJobLimit"}};
  for (const ReasonPattern& pattern : kPatterns) {
    for (const bool of_qos : {true, false}) {
      for (const auto& [tres, word] : kTresWords) {
        reasons[{pattern.kind, of_qos, tres}] = spell(pattern, of_qos, tres, word);
      }
    }
  }
  return reasons;
}

std::string owner_of(const Bound& bound) {
  if (bound.qos != nullptr) return "The QOS " + bound.qos->name;
  const Association& it = *bound.association;
  return it.user.empty() ? "The account " + it.account
                         : format("The user {} in the account {}", it.user, it.account);
}

}  // namespace

std::string_view Breach::reason() const {
  static const Reasons reasons = spell_every_reason();
  const auto* tres = std::ranges::find_if(
      kTresWords, [&](const auto& it) { return bound.limit->tres.starts_with(it.first); });
  return reasons.at({bound.limit->kind, bound.qos != nullptr, tres->first});
}

std::string Breach::sentence() const {
  const AccountLimit& limit = *bound.limit;
  const auto quantity = [&](double amount) {
    if (limit.kind != kMinTres && amount >= kNoTimeLimit) return std::string("an unlimited time");
    if (is_duration(limit.kind)) return format("{:.0f} minutes", amount);
    return format("{:.0f}{}", amount, limit.tres == "mem" ? "M" : "");
  };
  std::string text =
      format("{} has {}={}", owner_of(bound), name_of(limit.kind, bound.qos != nullptr),
             format_limit({limit}, limit.kind));
  if (allowed != static_cast<double>(limit.value)) {
    text += format(", which the job's LimitFactor makes {}", quantity(allowed));
  }
  if (taken > 0) text += format("; other jobs take {} of that", quantity(taken));
  if (wanted > 0 || limit.kind == kMinTres) text += format("; this asks for {}", quantity(wanted));
  return text + ".";
}

}  // namespace bulkhead::control::inline accounts
