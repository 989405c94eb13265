#include "model/paging.h"

#include <algorithm>
#include <type_traits>

namespace bulkhead::inline model {
namespace {

// Listings go out in pages of this size, so that a long one holds up no other request for long.
constexpr size_t kPageWeight = size_t{1} << 20;
constexpr size_t kStepPageWeight = size_t{32} << 20;

// What a value holds beyond its own size.
class Scales {
 public:
  template <class... Parts>
  size_t operator()(const Parts&... parts) const {
    return (of(parts) + ...);
  }

 private:
  static size_t of(const std::string& text) { return text.size(); }
  size_t of(const Counted& item) const { return (*this)(item.name, item.type); }
  size_t of(const KeptOption& option) const { return of(option.value); }
  size_t of(const Leftover& item) const { return of(item.examples); }
  size_t of(const AccountLimit& limit) const { return of(limit.tres); }
  size_t of(const Outcome& outcome) const { return of(outcome.explanation); }
  size_t of(const UnheardNode& unheard) const { return of(unheard.node); }
  size_t of(const NodeCores& held) const { return (*this)(held.node, held.cores); }
  size_t of(const Findings& findings) const {
    return (*this)(findings.own_end, findings.cut_by, findings.unheard);
  }
  size_t of(const NodeShare& share) const {
    return (*this)(share.node, share.cpus, share.gres, share.gpus);
  }
  template <class T>
  size_t of(const std::optional<T>& value) const {
    return value ? of(*value) : 0;
  }
  template <class T>
  size_t of(const std::vector<T>& list) const {
    size_t weight = list.size() * sizeof(T);
    if constexpr (!std::is_trivially_copyable_v<T>) {
      for (const T& item : list) weight += of(item);
    }
    return weight;
  }
};

constexpr Scales kWeigh;

size_t weight_of_spec(const JobSpec& spec) {
  const Resources& asked = spec.resources;
  return kWeigh(spec.user, spec.name, spec.partition, spec.account, spec.qos, spec.wckey,
                spec.comment, spec.work_dir, spec.submit_dir, spec.submit_host, spec.submit_line,
                spec.quoted_submit_line, spec.command, spec.arguments, spec.streams.input,
                spec.streams.output, spec.streams.error, spec.process.limits, spec.notes,
                spec.reservation, spec.admin_comment, spec.mail.user, spec.launch.distribution,
                spec.launch.kept, asked.gres, asked.licenses, asked.license_choices,
                asked.constraint, asked.preference, asked.required_nodes, asked.excluded_nodes);
}

}  // namespace

size_t weight_of(const Job& job) {
  size_t weight = job.spec ? sizeof(JobSpec) + weight_of_spec(*job.spec) : 0;
  if (job.array) weight += kWeigh(job.array->tasks.ranges);
  if (job.dependencies) weight += kWeigh(job.dependencies->items);
  if (job.outcome) weight += kWeigh(*job.outcome);
  if (!job.run) return weight;
  const Run& run = *job.run;
  if (run.findings) weight += kWeigh(*run.findings);
  return weight + kWeigh(run.allocation.shares, run.returned, run.resizes, run.leftovers,
                         run.guarantees, run.warnings, run.allocation.node_list,
                         run.step_memory_kill);
}

size_t weight_of(const Step& step) {
  return sizeof step + (step.findings ? kWeigh(*step.findings) : 0) +
         kWeigh(step.name, step.submit_line, step.key, step.shares, step.outcome,
                step.layout.distribution, step.layout.hosts, step.kept);
}

size_t weight_of(const Reservation& reservation) {
  return sizeof reservation + kWeigh(reservation.name, reservation.nodes, reservation.partition,
                                     reservation.features, reservation.licenses, reservation.users,
                                     reservation.accounts, reservation.groups, reservation.comment,
                                     reservation.cores);
}

size_t weight_of(const AccountEntry& entry) {
  size_t weight = sizeof entry;
  if (const auto* it = std::get_if<Account>(&entry.body))
    weight += kWeigh(it->name, it->description, it->organization);
  if (const auto* it = std::get_if<AccountUser>(&entry.body))
    weight += kWeigh(it->name, it->default_account, it->coordinates, it->default_wckey, it->wckeys);
  if (const auto* it = std::get_if<Association>(&entry.body)) {
    weight += kWeigh(it->account, it->user, it->partition, it->parent, it->default_qos, it->qos,
                     it->limits, it->comment);
  }
  if (const auto* it = std::get_if<Qos>(&entry.body))
    weight += kWeigh(it->name, it->description, it->preempts, it->limits);
  return weight;
}

bool PageBudget::spend(const JobView& view) {
  spent_ += sizeof view + view.own_part.size() + weight_of(view.job);
  for (const Step& step : view.steps) spent_ += weight_of(step);
  return spent_ < kPageWeight;
}

void PageBudget::spend(const SpecPattern& pattern) {
  spent_ += sizeof pattern + weight_of_spec(pattern.common) + kWeigh(pattern.texts);
}

bool StepBudget::admits(const Step& step) {
  if (spent_ >= kStepPageWeight) return false;
  spent_ += weight_of(step);
  return true;
}

std::optional<StepId> cut_steps(JobView& view, std::optional<StepId> first) {
  std::vector<Step>& steps = view.steps;
  if (first) {
    std::erase_if(steps,
                  [&](const Step& step) { return step.id == kBatchStep || step.id < *first; });
  }
  StepBudget budget;
  const auto rest =
      std::ranges::find_if(steps, [&](const Step& step) { return !budget.admits(step); });
  if (rest == steps.end()) return std::nullopt;
  const StepId next = rest->id;
  steps.erase(rest, steps.end());
  return next;
}

}  // namespace bulkhead::inline model
