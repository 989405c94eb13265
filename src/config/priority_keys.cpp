// The keys of multifactor priority.

#include "base/text.h"
#include "config/keys.h"
#include "model/tres.h"

namespace bulkhead::inline config {
namespace {

Result<Verdict> read_type(Draft& draft, std::string_view value) {
  draft.multifactor = is_one_of(value, "priority/multifactor multifactor");
  if (*draft.multifactor || is_one_of(value, "priority/basic basic")) return Verdict{};
  draft.multifactor.reset();
  return Verdict{KeySupport::kUnsupported, "there are priority/basic and priority/multifactor"};
}

Result<Verdict> read_period(Draft& draft, std::string_view value) {
  BH_LET(const uint32_t seconds, parse_duration(value));
  if (seconds == 0) return fail("expected a time above zero");
  draft.cluster.priority.period_seconds = seconds;
  return Verdict{};
}

Result<Verdict> read_reset(Draft& draft, std::string_view value) {
  if (const auto reset = from_word<UsageReset>(to_upper(value))) {
    draft.cluster.priority.usage_reset = *reset;
    return Verdict{};
  }
  if (!is_one_of(value, "now"))
    return fail("expected NONE, DAILY, WEEKLY, MONTHLY, QUARTERLY or YEARLY");
  return Verdict{KeySupport::kUnsupported, "usage is not cleared at start-up"};
}

constexpr auto kAssociation = &PriorityPolicy::normalises_association;
constexpr auto kPartition = &PriorityPolicy::normalises_partition;
constexpr auto kQos = &PriorityPolicy::normalises_qos;
constexpr auto kTres = &PriorityPolicy::normalises_tres;

constexpr KeyRow kFlags[] = {
    {"FAIR_TREE"},
    {"ACCRUE_ALWAYS", set_to<true, &PriorityPolicy::always_accrues>},
    {"SMALL_RELATIVE_TO_TIME", set_to<true, &PriorityPolicy::size_relative_to_time>},
    {"MAX_TRES", set_to<true, &PriorityPolicy::bills_largest>},
    {"NO_NORMAL_ALL", set_to<false, kAssociation, kPartition, kQos, kTres>},
    {"NO_NORMAL_ASSOC", set_to<false, kAssociation>},
    {"NO_NORMAL_PART", set_to<false, kPartition>},
    {"NO_NORMAL_QOS", set_to<false, kQos>},
    {"NO_NORMAL_TRES", set_to<false, kTres>},
    unsupported("NO_FAIR_TREE DEPTH_OBLIVIOUS TICKET_BASED LEVEL_BASED",
                "fair share is always by Fair Tree"),
};

Result<Verdict> read_priority_flags(Draft& draft, std::string_view value) {
  PriorityPolicy& policy = draft.cluster.priority;
  policy.always_accrues = policy.size_relative_to_time = policy.bills_largest = false;
  policy.*kAssociation = policy.*kPartition = policy.*kQos = policy.*kTres = true;
  return read_flags(draft, value, kFlags);
}

constexpr KeyRow kPriorityKeys[] = {
    {"PriorityType", read_type},
    {"PriorityWeightAge", into<&PriorityPolicy::age_weight>},
    {"PriorityWeightAssoc", into<&PriorityPolicy::association_weight>},
    {"PriorityWeightFairshare", into<&PriorityPolicy::fair_share_weight>},
    {"PriorityWeightJobSize", into<&PriorityPolicy::size_weight>},
    {"PriorityWeightPartition", into<&PriorityPolicy::partition_weight>},
    {"PriorityWeightQOS", into<&PriorityPolicy::qos_weight>},
    {"PriorityWeightTRES", weights_into<&PriorityPolicy::tres_weights>},
    {"PriorityMaxAge", seconds_into<&PriorityPolicy::max_age_seconds>},
    {"PriorityDecayHalfLife", seconds_into<&PriorityPolicy::half_life_seconds>},
    {"PriorityCalcPeriod", read_period},
    {"PriorityUsageResetPeriod", read_reset},
    {"PriorityFavorSmall", into<&PriorityPolicy::favours_small>},
    {"PriorityFlags", read_priority_flags},
    not_needed("FairShareDampeningFactor", "Fair Tree does not use it"),
    unsupported("PriorityParameters PrioritySiteFactorParameters PrioritySiteFactorPlugin",
                "there is no site factor", "none site_factor/none"),
};

}  // namespace

Result<Verdict> read_tres_weights(std::string_view value, std::vector<TresWeight>& weights) {
  auto list = parse_tres_weights(value);
  if (!list) return fail("{}", list.error());
  weights = std::move(list->weights);
  if (list->uncounted.empty()) return Verdict{};
  return Verdict{KeySupport::kUnsupported, "not weighed: " + join(list->uncounted, ", ")};
}

std::span<const KeyRow> priority_keys() { return kPriorityKeys; }

}  // namespace bulkhead::inline config
