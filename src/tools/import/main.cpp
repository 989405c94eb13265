// A Slurm site's accounts and history, into a store that no controller serves. "bulkhead import"
// runs it, once it has checked its options:
//   bulkhead-import STATE CONF ACCOUNTS [JOBS...]
#include <sys/stat.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <set>
#include <tuple>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "config/load.h"
#include "control/accounts/accounts.h"
#include "control/accounts/flat_file.h"
#include "control/accounts/vocabulary.h"
#include "control/server/offline_store.h"
#include "control/store/copy.h"
#include "control/store/history.h"
#include "model/paging.h"
#include "tools/import/guarded_lines.h"
#include "tools/import/sacct_records.h"
#include "tools/sim/trace_lines.h"

namespace bulkhead::tools::inline importer {
namespace {

// Each commit rewrites most users' usage and their pages of an index, so it should be large.
constexpr size_t kBytesInCommit = size_t{16} << 20;

struct ImportRequest {
  std::string state;
  std::string conf;
  std::string accounts;  // from sacctmgr dump; empty: none
  std::vector<std::string> jobs;
};

// Returns the number of steps that were left out.
Result<size_t> read_history(const std::string& path, const SacctRecords::Handler& check,
                            const SacctRecords::Handler& take) {
  struct stat status {};
  if (stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode))
    return fail("{} is read twice, so it must be a file, and no pipe", path);
  SacctRecords records(check, take);
  GuardedLines lines;
  bool is_empty = true;
  BH_TRY(for_each_trace_line(path, [&](std::string_view line) {
    is_empty = false;
    const std::optional<std::string> record = lines.take(line);
    return record ? records.read(*record) : Result<>();
  }));
  if (is_empty) return fail("{} is empty", path);
  if (lines.is_within_record()) return fail("{} ends within a record", path);
  BH_TRY(records.finish());
  return records.steps_left_out();
}

// Slurm gives each run of a requeued job a new submit time.
auto moment_of(const Job& job) { return std::tie(job.submit_time, job.end_time); }

class HistoryImport {
 public:
  HistoryImport(control::Store& store, control::History history, const ClusterConfig& config,
                control::Accounts& accounts, JobId highest_stored)
      : store_(store),
        history_(std::move(history)),
        config_(config),
        accounts_(accounts),
        highest_stored_(highest_stored) {}

  Result<> check(const SlurmJob& slurm) {
    const Job& job = slurm.job;
    highest_ = std::max({highest_, job.id, order_of(job)});
    if (!is_final(job.state)) return {};
    BH_LET(const std::optional<Job> stored, find_stored(job.id));
    if (!stored || (stored->outcome && stored->outcome->cause == Cause::kImported)) return {};
    return fail("this cluster has a job {} of its own; import into one whose numbers begin higher",
                job.id);
  }

  Result<> take(const SlurmJob& slurm) {
    Job job = slurm.job;
    if (!is_final(job.state)) {
      ++unfinished_;
      return {};
    }
    std::optional<Job> last;
    if (const auto waiting = uncommitted_.find(job.id); waiting != uncommitted_.end()) {
      last = changes_.jobs[waiting->second];
    } else {
      BH_LET(last, find_stored(job.id));
    }
    if (last && moment_of(job) <= moment_of(*last)) {
      ++(moment_of(job) == moment_of(*last) ? known_ : superseded_);
      return {};
    }
    job.attempt = last ? last->attempt + 1 : 0;
    for (Step step : slurm.steps) {
      step.attempt = attempt_of(job);
      uncommitted_bytes_ += weight_of(step);
      changes_.steps.push_back(std::move(step));
    }
    if (job.run) charge(job);
    uncommitted_[job.id] = changes_.jobs.size();
    uncommitted_bytes_ += weight_of(job);
    changes_.jobs.push_back(std::move(job));
    return uncommitted_bytes_ >= kBytesInCommit ? commit() : Result<>();
  }

  // With their usage, so that a repeated import charges none twice.
  Result<> commit() {
    changes_.accounts = accounts_.take_changes();
    if (!changes_.empty()) BH_TRY(store_.commit(changes_));
    if (!uncommitted_.empty())
      highest_stored_ = std::max(highest_stored_, uncommitted_.rbegin()->first);
    jobs_ += changes_.jobs.size();
    steps_ += changes_.steps.size();
    changes_ = {};
    uncommitted_.clear();
    uncommitted_bytes_ = 0;
    return {};
  }

  JobId highest() const { return highest_; }

  std::string summary(size_t steps_left_out) const {
    std::string text =
        format("Jobs: {} added, with {} steps; {} were here already.\n", jobs_, steps_, known_);
    const std::pair<size_t, const char*> left_out[] = {
        {unfinished_, "jobs that Slurm had not finished; import them when it has"},
        {superseded_, "earlier runs of jobs whose later run is here"},
        {steps_left_out, "extern, interactive and unfinished steps"}};
    for (const auto& [count, what] : left_out) {
      if (count > 0) text += format("Passed over: {} {}.\n", count, what);
    }
    return text;
  }

 private:
  Result<std::optional<Job>> find_stored(JobId id) {
    if (id > highest_stored_) return std::nullopt;
    return history_.find_job(id);
  }

  void charge(const Job& job) {
    const std::vector<Partition>& all = config_.partitions;
    const auto found = std::ranges::find(all, partition_of(job), &Partition::name);
    const Partition removed{.name = partition_of(job)};
    const Partition& partition = found != all.end() ? *found : removed;
    Tres tres = allocated_tres(job.spec->resources, shares_of(job));
    tres["billing"] = job.run->allocation.billing != 0
                          ? job.run->allocation.billing
                          : billing_of(tres, partition, config_.priority);
    accounts_.charge_past(job, partition, std::move(tres));
  }

  control::Store& store_;
  control::History history_;
  const ClusterConfig& config_;
  control::Accounts& accounts_;
  JobId highest_stored_;
  Changes changes_;
  std::map<JobId, size_t> uncommitted_;
  size_t uncommitted_bytes_ = 0;
  JobId highest_ = 0;
  size_t jobs_ = 0;
  size_t steps_ = 0;
  size_t known_ = 0;
  size_t superseded_ = 0;
  size_t unfinished_ = 0;
};

// Older releases dump the names of QOS, but no line that defines them. Returns those it has added.
std::vector<std::string> define_missing_qos(std::vector<AccountCommand>& commands,
                                            const std::vector<AccountEntry>& stored) {
  std::set<std::string> known{"", control::kNormalQos};
  for (const AccountEntry& entry : stored) {
    if (const auto* qos = std::get_if<Qos>(&entry.body)) known.insert(qos->name);
  }
  std::vector<std::string> missing;
  std::vector<AccountCommand> all;
  for (const AccountCommand& command : commands) {
    if (command.subject == AccountSubject::kQos) known.insert(to_lower(command.where[0].value));
    for (const AccountTerm& term : command.set) {
      if (!control::spells(term.key, "QOS QosLevel DefaultQOS")) continue;
      for (std::string_view item : split(term.value, ',')) {
        item.remove_prefix(item.starts_with('+') || item.starts_with('-') ? 1 : 0);
        const std::string name = to_lower(trim(item));
        if (!known.insert(name).second) continue;
        missing.push_back(name);
        all.push_back(
            {AccountVerb::kLoad, AccountSubject::kQos, {{"Name", name}}, {}, command.line});
      }
    }
  }
  commands.insert(commands.begin(), all.begin(), all.end());
  return missing;
}

// Returns what has changed, in words.
Result<std::string> load_accounts(const std::string& path, const ClusterConfig& config,
                                  const std::vector<AccountEntry>& stored,
                                  control::Accounts& accounts) {
  BH_LET(const std::string text, read_file(path));
  auto commands = control::read_flat_file(text, config.name);
  if (!commands) return fail("{}:{}", path, commands.error().message);
  const std::vector<std::string> bare = define_missing_qos(*commands, stored);
  const auto reply =
      accounts.answer({"root", true}, {.commands = std::move(*commands)}, unix_now());
  if (!reply) return fail("{}", reply.error().in_file(path));
  if (!reply->changed) return "Accounts: nothing new.\n";
  std::string report = "Accounts:\n" + reply->report;
  if (bare.empty()) return report;
  return format(
      "{}The file does not define these QOS, so they have no limits until you set them with "
      "'sacctmgr modify qos': {}.\n",
      report, join(bare, ", "));
}

// Writes nothing until all of the input has been checked. Returns what to tell the user.
Result<std::string> import_into(control::OfflineStore& offline, const LoadedConfig& config,
                                const ImportRequest& request) {
  control::Store& store = offline.store;
  BH_LET(control::History history, control::History::open(offline.address));
  std::vector<AccountEntry> stored;
  JobId highest = 0;
  BH_TRY(store.load([&](Snapshot snapshot) {
    stored = std::move(snapshot.accounts);
    highest = snapshot.highest_job_id;
  }));

  std::string report;
  control::Accounts accounts(config.cluster, stored, unix_now());
  HistoryImport jobs(store, std::move(history), config.cluster, accounts, highest);
  const auto pass = [](const SlurmJob&) { return Result<>(); };
  const auto check_all = [&]() -> Result<> {
    if (!request.accounts.empty()) {
      BH_LET(report, load_accounts(request.accounts, config.cluster, stored, accounts));
    }
    for (const std::string& path : request.jobs)
      BH_TRY(read_history(
          path, [&](const SlurmJob& job) { return jobs.check(job); }, pass));
    return {};
  };
  if (const Result<> checked = check_all(); !checked)
    return fail("{}. Nothing was imported.", checked.error().message);

  BH_TRY(jobs.commit());
  if (request.jobs.empty()) return report;
  // First, so that no job of ours takes a number that an interrupted import still needs.
  BH_TRY(store.pass_over_job_ids(jobs.highest()));
  size_t steps_left_out = 0;
  for (const std::string& path : request.jobs) {
    BH_LET(const size_t count,
           read_history(path, pass, [&](const SlurmJob& job) { return jobs.take(job); }));
    steps_left_out += count;
  }
  BH_TRY(jobs.commit());
  const JobId next = std::max(config.cluster.first_job_id, std::max(highest, jobs.highest()) + 1);
  return format("{}{}The next job will be {}.\n", report, jobs.summary(steps_left_out), next);
}

Result<std::string> import_site(const ImportRequest& request) {
  BH_LET(const LoadedConfig config, load_config(request.conf));
  BH_LET(control::OfflineStore offline,
         control::open_offline_store({request.state}, request.conf, /*heeds_witness=*/true));
  BH_LET(std::string report, import_into(offline, config, request));
  BH_TRY(control::clear_fill_mark(offline.address));
  return report;
}

}  // namespace
}  // namespace bulkhead::tools::inline importer

int main(int argc, char** argv) {
  using namespace bulkhead;
  using namespace bulkhead::tools;
  if (argc < 4) {
    fputs("This program is started by 'bulkhead import'.\n", stderr);
    return 2;
  }
  // Without it, the C library looks at this file again for every time that is read.
  setenv("TZ", ":/etc/localtime", /*replace=*/0);
  const auto report = import_site({argv[1], argv[2], argv[3], {argv + 4, argv + argc}});
  if (!report) {
    fprintf(stderr, "bulkhead: error: %s\n", printable(report.error().message).c_str());
    return 1;
  }
  for (const std::string_view line : split(trim(*report), '\n')) puts(printable(line).c_str());
  return fflush(stdout) == 0 ? 0 : 1;
}
