#include <algorithm>

#include "api/views/selection.h"
#include "api/views/tres_text.h"
#include "front/cli/commands.h"
#include "front/cli/listing/job_lines.h"
#include "front/cli/listing/queries.h"
#include "front/cli/listing/table.h"
#include "front/console/console.h"
#include "model/lists.h"

namespace bulkhead::front::inline cli {
namespace {

constexpr Flag kFlags[] = {
    kClustersFlag,
    {'o', "format", "FORMAT", "fields by letter: \"%.15i %.10Y\"", "SPRIO_FORMAT"},
    {'j', "jobs", "LIST", "only these jobs"},
    kLocalFlag,
    {'l', "long", "", "every factor"},
    {'h', "noheader", "", "leave out the header"},
    {'n', "norm", "", "the factors from 0 to 1, without their weights"},
    {'p', "partition", "LIST", "only these partitions"},
    {0, "sibling", "", "only this cluster's jobs, as always"},
    {'S', "sort", "KEYS", "sort by these fields: -Y,i", "SPRIO_SORT"},
    {'u', "user users", "LIST", "only jobs of these users"},
    {'v', "verbose", "", "begin with the options in force"},
    {'w', "weights", "", "show the weights instead"},
};

constexpr CommandSyntax kSyntax = {
    .summary = "Shows what the priorities of waiting jobs are made of.",
    .example = "sprio -l -S -Y",
    .flags = kFlags,
};

// A job in one of its partitions, or without a job the line of weights.
struct PriorityRow {
  const PriorityPolicy* policy = nullptr;
  api::JobRow job;
  const PriorityFactors* factors = nullptr;
};

using Factor = double PriorityFactors::*;
using Weight = uint32_t PriorityPolicy::*;

template <Factor factor, Weight weight>
api::Cell normalised(const PriorityRow& row) {
  if (row.factors == nullptr) return row.policy->*weight;
  const double value = row.factors->*factor;
  return {format("{:.7f}", value), static_cast<int64_t>(value * 1e7)};
}

template <Factor factor, Weight weight>
api::Cell weighted(const PriorityRow& row) {
  if (row.factors == nullptr) return row.policy->*weight;
  return api::nearest_whole(row.factors->*factor * row.policy->*weight);
}

template <bool with_weights>
api::Cell tres(const PriorityRow& row) {
  const std::vector<TresWeight>& weights = row.policy->tres_weights;
  if (row.factors == nullptr) return api::weights_text(weights);
  std::vector<std::string> items;
  double sum = 0;
  for (size_t i = 0; i < std::min(weights.size(), row.factors->tres.size()); ++i) {
    const auto& [name, factor] = row.factors->tres[i];
    if (factor == 0) continue;
    const double value = factor * weights[i].weight;
    items.push_back(with_weights ? format("{}={}", name, static_cast<int64_t>(value))
                                 : format("{}={:.2f}", name, factor));
    sum += value;
  }
  return {join(items, ","), static_cast<int64_t>(sum)};
}

#define BH_OF_JOB(...) BH_CELL(r.factors == nullptr ? api::Cell() : api::Cell(__VA_ARGS__))
#define BH_FACTOR(letter, capital, name, factor, weight)                                           \
  {letter, name " factor", name, normalised<&PriorityFactors::factor, &PriorityPolicy::weight>}, { \
    capital, name " weighted", name, weighted<&PriorityFactors::factor, &PriorityPolicy::weight>   \
  }

constexpr Field<PriorityRow> kFields[] = {
    BH_FACTOR('a', 'A', "AGE", age, age_weight),
    BH_FACTOR('b', 'B', "ASSOC", association, association_weight),
    BH_FACTOR('f', 'F', "FAIRSHARE", fair_share, fair_share_weight),
    BH_FACTOR('j', 'J', "JOBSIZE", size, size_weight),
    BH_FACTOR('p', 'P', "PARTITION", partition_factor, partition_weight),
    BH_FACTOR('q', 'Q', "QOS", qos, qos_weight),
    {'t', "TRES factors", "TRES", tres<false>},
    {'T', "TRES weighted", "TRES", tres<true>},
    {'c', "Cluster", "CLUSTER", BH_OF_JOB(r.job.context->cluster)},
    {'i', "JobID", "JOBID",
     BH_CELL(r.factors == nullptr ? api::Cell("Weights") : api::Cell(r.job.job().id))},
    {'n', "QOSName", "QOSNAME", BH_OF_JOB(r.job.spec().qos)},
    {'N', "Nice", "NICE", BH_OF_JOB(r.job.spec().nice)},
    {'o', "Account", "ACCOUNT", BH_OF_JOB(r.job.spec().account)},
    {'r', "Partition", "PARTITION", BH_OF_JOB(r.factors->partition)},
    {'S', "Site", "SITE", BH_CELL(api::Cell(r.factors == nullptr ? 1 : r.job.spec().site_factor))},
    {'u', "User", "USER", BH_OF_JOB(r.job.user())},
    {'y', "PriorityFraction", "PRIORITY", BH_OF_JOB(api::priority_fraction(r.factors->priority))},
    {'Y', "Priority", "PRIORITY", BH_OF_JOB(r.factors->priority)},
};

// Without --long, only the factors that have a weight.
std::string choose_format(const CommandLine& line, const PriorityPolicy& policy) {
  if (auto text = line.value("format")) return *text;
  const bool is_long = line.has("long");
  const bool is_normal = line.has("norm");
  std::string text = "%.15i %9r";
  if (is_long || line.has("user")) text += " %.8u";
  if (is_long) text += " %.8o";
  text += is_normal ? " %10y" : " %.10Y %.10S";
  const std::pair<char, uint32_t> factors[] = {
      {'A', policy.age_weight},  {'B', policy.association_weight}, {'F', policy.fair_share_weight},
      {'J', policy.size_weight}, {'P', policy.partition_weight},   {'Q', policy.qos_weight}};
  for (const auto& [letter, weight] : factors) {
    if (!is_long && weight == 0) continue;
    if (is_long && letter == 'Q') text += is_normal ? " %10n" : " %.10n";
    text += is_normal ? to_lower(format(" %10{}", letter)) : format(" %.10{}", letter);
  }
  if (is_long && !is_normal) text += " %.11N";
  if (is_long || !policy.tres_weights.empty()) text += is_normal ? " %20t" : " %.20T";
  return text;
}

Result<> gather_priorities(api::Session& session, const ListJobs& listing,
                           const PriorityPolicy& policy, JobLines<PriorityRow>& lines) {
  std::optional<api::RowContext> context;
  BH_TRY(reported(api::for_each_job(session, listing, [&](const JobPage& page, JobView& view) {
    if (!context) context = listing_context(session, page);
    lines.begin_job(view.job.id);
    for (const PriorityFactors& factors : view.factors) {
      if (view.job.hold == Hold::kNone && admits(listing.filter.partitions, factors.partition))
        lines.add({&policy, {&*context, &view}, &factors});
    }
    return true;
  })));
  return {};
}

void print_options(const CommandLine& line) {
  const std::string rule(29, '-');
  const auto show = [](std::string_view name, const api::Cell& value) {
    print(printable(format("{:<10} = {}", name, api::text_or(value.text))) + '\n');
  };
  print(rule + '\n');
  show("format", line.value("format").value_or(""));
  show("job_flag", line.has("jobs") ? 1 : 0);
  show("jobs", line.joined("jobs"));
  show("partition", line.joined("partition"));
  show("users", line.joined("user"));
  show("verbose", std::ranges::count(line.flags, "verbose", &CommandLine::Given::name));
  print(rule + "\n\n\n");
}

Result<> run_sprio(const CommandLine& line) {
  if (line.has("verbose")) print_options(line);
  ListJobs listing{.with_priority_factors = true};
  JobFilter& filter = listing.filter;
  BH_LET(filter, api::read_job_attributes(job_criteria(line)));
  BH_LET(filter.jobs, api::parse_job_selectors(line.joined("jobs")));
  filter.states = {JobState::kPending};
  api::Session session;
  BH_TRY(check_clusters_flag(session, line));
  BH_LET(const ClusterView site,
         fetch_cluster(session, {.without_nodes = true, .without_settings = true}));
  if (!site.priority.multifactor) {
    print_bare_error("You are not running a supported priority plugin");
    print_bare_error("(priority/basic).");
    return fail_bare("Only 'priority/multifactor' is supported.");
  }
  const Fields<PriorityRow> fields = kFields;
  BH_LET(const Table<PriorityRow> table,
         make_table(fields, {choose_format(line, site.priority)}, "job"));
  BH_LET(auto sorter, RowSorter<PriorityRow>::make(fields, line.value("sort").value_or("i")));
  if (line.has("weights"))
    return finish_with((line.has("noheader") ? "" : table.header()) + table.line({&site.priority}));
  JobLines lines(table, std::move(sorter));
  BH_TRY(gather_priorities(session, listing, site.priority, lines));
  if (!lines.finish() && (!filter.jobs.empty() || !filter.users.empty()))
    return finish_with("Unable to find jobs matching user/id(s) specified\n");
  if (!line.has("noheader")) print(lines.header());
  lines.print_rows();
  return {};
}

Catalogue catalogue() { return {catalogue_list("Fields", kFields)}; }

}  // namespace

constexpr Command kSprioCommand{"sprio", &kSyntax, run_sprio, catalogue};

}  // namespace bulkhead::front::inline cli
