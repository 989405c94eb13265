#include "tools/import/sacct_records.h"

#include <algorithm>
#include <numeric>

#include "base/hostlist.h"
#include "base/text.h"
#include "base/users.h"
#include "tools/sim/trace_lines.h"

namespace bulkhead::tools::inline importer {
namespace {

constexpr const char* kHowToMakeIt =
    "make the file with: sacct -aDP --noconvert -S 1970-01-02 -o JobID,JobIDRaw,JobName,User,UID,"
    "GID,Account,Partition,QOS,State,ExitCode,Submit,Eligible,Start,End,Suspended,Timelimit,"
    "NodeList,NCPUS,NTasks,ReqTRES,AllocTRES,MaxRSS,UserCPU,SystemCPU";
// Slurm's largest outside a federation. A job's name can forge a line, and numbers never go back.
constexpr JobId kHighestImportedId = 67'108'863;
constexpr size_t kMostRememberedUsers = 100'000;
constexpr UserId kNoOwner = 0xFFFFFFFE;  // Slurm's own for a user whom it cannot look up
constexpr uint32_t kMostImportedCpus = 10'000'000;

// "12:34.567" or "1-02:03:04"
Result<std::optional<uint64_t>> read_cpu_time(const SacctCell& cell) {
  if (cell.text.empty() || cell.text == "INVALID") return std::nullopt;
  const size_t dot = std::min(cell.text.find('.'), cell.text.size());
  BH_LET(const int64_t seconds, read_duration({cell.name, cell.text.substr(0, dot)}, 1));
  const auto milliseconds =
      dot == cell.text.size() ? 0U : parse_number<uint32_t>(cell.text.substr(dot + 1));
  if (!milliseconds || *milliseconds > 999) return unreadable(cell, "a time such as 01:02.345");
  return seconds * 1'000'000 + *milliseconds * 1000;
}

// "1234K", "1.50G", or plain bytes
Result<std::optional<uint64_t>> read_bytes(const SacctCell& cell) {
  if (cell.text.empty()) return std::nullopt;
  const size_t unit = std::string_view("KMGTP").find(cell.text.back());
  const bool has_unit = unit != std::string_view::npos;
  const double bytes =
      parse_number<double>(cell.text.substr(0, cell.text.size() - has_unit)).value_or(-1) *
      static_cast<double>(has_unit ? uint64_t{1024} << (10 * unit) : 1);
  if (!(bytes >= 0 && bytes < 1.8e19)) return unreadable(cell, "a size");
  return static_cast<uint64_t>(bytes);
}

// The first shares get the remainder.
uint64_t part_of(uint64_t total, size_t index, size_t parts) {
  return total / parts + (index < total % parts ? 1 : 0);
}

std::optional<JobState> state_named(std::string_view name) {
  if (name == "BOOT_FAIL") return JobState::kNodeFail;
  if (name == "REVOKED") return JobState::kCancelled;
  if (name == "RESIZING") return JobState::kRequeued;
  for (const JobState state : all_job_states()) {
    if (name == state_name(state)) return state;
  }
  return std::nullopt;
}

// sacct gives totals, which are spread evenly over the nodes.
Result<std::vector<NodeShare>> read_sacct_shares(const SacctTable& table) {
  const SacctCell list = table.cell({"NodeList"});
  auto names = list.text.empty() || list.text == "None assigned" ? std::vector<std::string>()
                                                                 : expand_hostlist(list.text);
  if (!names) return unreadable(list, "a list of nodes");
  BH_LET(const uint32_t counted, read_count(table.cell({"AllocNodes", "NNodes"})));
  if (names->empty()) names->resize(std::clamp<size_t>(counted, 1, kMostHosts), "unknown");
  const SacctCell tres = table.cell({"AllocTRES"});
  SacctCell cpu_cell = table.cell({"AllocCPUS", "NCPUS"});
  if (cpu_cell.text.empty()) cpu_cell = {"cpu", tres_amount(tres.text, "cpu")};
  BH_LET(const uint32_t cpus, read_count(cpu_cell));
  if (cpus > kMostImportedCpus) return unreadable(cpu_cell, format("up to {}", kMostImportedCpus));
  BH_LET(const uint32_t tasks, read_count(table.cell({"NTasks"})));
  Resources total;
  BH_TRY(read_tres(tres, 1, total));
  std::vector<NodeShare> shares;
  for (size_t i = 0, count = names->size(); i < count; ++i) {
    NodeShare share{.node = std::move((*names)[i]),
                    .tasks = static_cast<uint32_t>(part_of(tasks, i, count)),
                    .cpus = std::vector<uint32_t>(part_of(cpus, i, count)),
                    .memory_mb = part_of(total.memory_per_node_mb.value_or(0), i, count),
                    .released = true};
    std::iota(share.cpus.begin(), share.cpus.end(), 0);
    for (const Counted& gres : total.gres) {
      if (const uint64_t held = part_of(gres.count, i, count))
        share.gres.push_back({gres.name, gres.type, held});
    }
    shares.push_back(std::move(share));
  }
  return shares;
}

Result<Outcome> read_sacct_outcome(const SacctTable& table) {
  const SacctCell cell = table.cell({"State"});
  const std::vector<std::string_view> words = split_words(cell.text);
  const auto state = words.empty() ? std::nullopt : state_named(words[0]);
  if (!state) return unreadable(cell, "a state such as COMPLETED");
  Outcome outcome{.state = *state, .cause = Cause::kImported};
  if (words.size() == 3 && words[1] == "by") outcome.cancelled_by = parse_number<UserId>(words[2]);
  const SacctCell exit = table.cell({"ExitCode"});
  if (exit.text.empty()) return outcome;
  const std::vector<std::string_view> parts = split(exit.text, ':');
  const auto code = parse_number<uint32_t>(parts.front());
  const auto signal = parse_number<uint32_t>(parts.back());
  if (parts.size() != 2 || !code || !signal) return unreadable(exit, "a pair such as 0:9");
  outcome.exit_code = *code;
  outcome.signal = *signal;
  return outcome;
}

Result<Usage> read_sacct_usage(const SacctTable& table) {
  Usage usage;
  BH_LET(usage.max_rss_bytes, read_bytes(table.cell({"MaxRSS"})));
  BH_LET(usage.user_cpu_us, read_cpu_time(table.cell({"UserCPU"})));
  BH_LET(usage.system_cpu_us, read_cpu_time(table.cell({"SystemCPU"})));
  return usage;
}

}  // namespace

Result<> SacctRecords::check_header() const {
  if (!table_.has({"JobIDRaw", "JobID"}))
    return fail("the header has no field JobID; {}", kHowToMakeIt);
  if (!table_.has({"User", "UID"})) return fail("the header has no field User; {}", kHowToMakeIt);
  for (const char* name : {"State", "Submit", "Start", "End"}) {
    if (!table_.has({name})) return fail("the header has no field {}; {}", name, kHowToMakeIt);
  }
  return {};
}

Result<> SacctRecords::read(std::string_view line) {
  BH_LET(const SacctTable::Line kind, table_.take(line));
  if (kind != SacctTable::Line::kRow)
    return kind == SacctTable::Line::kHeader ? check_header() : Result<>();
  const SacctCell raw = table_.cell({"JobIDRaw", "JobID"});
  const size_t dot = raw.text.find('.');
  const auto id = parse_number<JobId>(raw.text.substr(0, dot));
  if (!id && raw.name == "JobID" && raw.text.find_first_of("_+") != std::string_view::npos)
    return fail("job {} needs the field JobIDRaw too; {}", quote_field(raw.text), kHowToMakeIt);
  if (!id || *id == 0 || *id > kHighestImportedId)
    return unreadable(raw, format("a number from 1 to {}", kHighestImportedId));
  if (dot != std::string_view::npos) {
    if (open_ && open_->job.id == *id) return read_step(raw.text.substr(dot + 1));
    return fail("step {} does not follow its job's line", quote_field(raw.text));
  }
  BH_TRY(finish());
  BH_LET(Job job, read_job(*id));
  return check_(open_.emplace(SlurmJob{std::move(job)}));
}

Result<> SacctRecords::finish() {
  const std::optional<SlurmJob> done = std::exchange(open_, std::nullopt);
  return done ? take_(*done) : Result<>();
}

Result<Job> SacctRecords::read_job(JobId id) {
  Job job{.id = id};
  BH_LET(Outcome outcome, read_sacct_outcome(table_));
  BH_LET(JobSpec spec, read_spec());
  job.spec = std::make_shared<JobSpec>(std::move(spec));
  job.state = outcome.state;
  BH_LET(job.submit_time, read_time(table_.cell({"Submit"})));
  if (job.submit_time == 0) return fail("the job has no submit time");
  if (!is_final(job.state)) return job;
  BH_LET(job.eligible_time,
         read_time(table_.cell({table_.has({"Eligible"}) ? "Eligible" : "Submit"})));
  BH_LET(const UnixTime start, read_time(table_.cell({"Start"})));
  BH_LET(const UnixTime end, read_time(table_.cell({"End"})));
  // Slurm's database has such records, from clocks that differed and controllers that crashed.
  job.end_time = std::max({end, start, job.submit_time});
  job.outcome.emplace() = std::move(outcome);
  BH_TRY(read_array(job));
  if (start != 0 && table_.cell({"NodeList"}).text != "None assigned") BH_TRY(read_run(job, start));
  return job;
}

Result<> SacctRecords::read_owner(JobSpec& spec) {
  spec.user = table_.cell({"User"}).text;
  const SacctCell uid = table_.cell({"UID"});
  const SacctCell gid = table_.cell({"GID"});
  if (spec.user.empty() && uid.text.empty()) return fail("the job has no user");
  for (const SacctCell& cell : {uid, gid}) {
    if (!cell.text.empty() && !parse_number<uint32_t>(cell.text))
      return unreadable(cell, "a number");
  }
  spec.gid = parse_number<GroupId>(gid.text).value_or(kNoOwner);
  if (!uid.text.empty()) {
    spec.uid = *parse_number<UserId>(uid.text);
    return {};
  }
  if (uids_.size() >= kMostRememberedUsers) uids_.clear();
  const auto [entry, is_new] = uids_.try_emplace(spec.user);
  if (const auto user = is_new ? find_user(spec.user) : std::nullopt) entry->second = user->uid;
  // Someone who has left. The name stays, and the record is nobody else's.
  spec.uid = entry->second.value_or(kNoOwner);
  return {};
}

Result<JobSpec> SacctRecords::read_spec() {
  JobSpec spec;
  BH_TRY(read_owner(spec));
  const std::pair<std::string JobSpec::*, const char*> texts[] = {
      {&JobSpec::name, "JobName"},
      {&JobSpec::partition, "Partition"},
      {&JobSpec::account, "Account"},
      {&JobSpec::qos, "QOS"},
      {&JobSpec::wckey, "WCKey"},
      {&JobSpec::comment, "Comment"},
      {&JobSpec::work_dir, "WorkDir"},
      {&JobSpec::submit_line, "SubmitLine"},
      {&JobSpec::reservation, "Reservation"},
      {&JobSpec::admin_comment, "AdminComment"}};
  for (const auto& [member, name] : texts) spec.*member = table_.text(name);
  const SacctCell limit = table_.cell({"TimelimitRaw", "Timelimit"});
  spec.time_limit_minutes = kNoTimeLimit;
  if (!limit.text.empty() && limit.text != "UNLIMITED" && limit.text != "Partition_Limit" &&
      limit.text != "INVALID") {
    BH_LET(const int64_t seconds, read_duration(limit, 60));
    spec.time_limit_minutes = std::min<int64_t>((seconds + 59) / 60, kNoTimeLimit);
  }
  const SacctCell tres = table_.cell({"ReqTRES", "AllocTRES"});
  const auto count_of = [&](std::string_view name, SacctTable::Names columns) {
    const std::string_view amount = tres_amount(tres.text, name);
    return read_count(amount.empty() ? table_.cell(columns) : SacctCell{name, amount});
  };
  Resources& request = spec.resources;
  BH_LET(request.min_nodes, count_of("node", {"ReqNodes", "NNodes"}));
  BH_LET(request.tasks, count_of("cpu", {"ReqCPUS", "NCPUS", "AllocCPUS"}));
  request.max_nodes = request.min_nodes;
  request.constraint = table_.text("Constraints");
  BH_TRY(read_tres(tres, std::max(1U, request.min_nodes), request));
  return spec;
}

// "12_3", or "12_[4-9%2]" for tasks that never started.
Result<> SacctRecords::read_array(Job& job) const {
  const SacctCell shown = table_.cell({"JobID"});
  const size_t divider = shown.text.find('_');
  if (divider == std::string_view::npos) return {};
  std::string_view list = shown.text.substr(divider + 1);
  if (list.starts_with('[')) list = list.substr(1, list.find_first_of("%]") - 1);
  const auto id = parse_number<JobId>(shown.text.substr(0, divider));
  const auto tasks = IndexSet::parse(list);
  if (list.ends_with("..."))
    return fail("sacct has cut the list of tasks short; run it with SLURM_BITSTR_LEN=0");
  if (!id || *id == 0 || *id > kHighestImportedId || !tasks || tasks->empty())
    return unreadable(shown, "a task such as 12_3 or 12_[4-9]");
  job.array.emplace() = {.id = *id,
                         .tasks = *tasks,
                         .count = tasks->size(),
                         .min = tasks->front(),
                         .max = tasks->back()};
  return {};
}

Result<> SacctRecords::read_run(Job& job, UnixTime start) const {
  Run& run = job.run.emplace();
  run.start_time = start;
  run.allocation.partition = job.spec->partition;
  run.allocation.time_limit_minutes = time_limit_of(*job.spec);
  BH_LET(run.allocation.shares, read_sacct_shares(table_));
  run.allocation.node_list = fold_hostlist(node_names(run.allocation.shares));
  BH_LET(run.usage, read_sacct_usage(table_));
  BH_LET(run.priority, read_count(table_.cell({"Priority"})));
  BH_LET(run.allocation.billing,
         read_count({"billing", tres_amount(table_.cell({"AllocTRES"}).text, "billing")}));
  if (const SacctCell suspended = table_.cell({"Suspended"}); !suspended.text.empty()) {
    BH_LET(run.suspended_seconds, read_duration(suspended, 1));
  }
  return {};
}

Result<> SacctRecords::read_step(std::string_view name) {
  const auto number =
      name == "batch" ? kBatchStep : parse_number<StepId>(name.substr(0, name.find('+')));
  if (!number && name != "extern" && name != "interactive")
    return unreadable({"a step", name}, "a number, batch, extern or interactive");
  Step step{.id = number.value_or(0),
            .name = std::string(table_.text("JobName")),
            .submit_line = std::string(table_.text("SubmitLine"))};
  BH_LET(step.outcome, read_sacct_outcome(table_));
  BH_LET(step.start_time, read_time(table_.cell({"Start"})));
  BH_LET(step.end_time, read_time(table_.cell({"End"})));
  BH_LET(step.shares, read_sacct_shares(table_));
  BH_LET(step.usage, read_sacct_usage(table_));
  Job& job = open_->job;
  if (!is_final(job.state)) return {};
  if (!number || !job.run || step.end_time == 0 || !is_final(step.outcome->state)) {
    ++steps_left_out_;
    return {};
  }
  if (step.id != kBatchStep) {
    job.run->next_step = std::max(job.run->next_step, step.id + 1);
    job.run->highest_step_exit = std::max(job.run->highest_step_exit, step.outcome->exit_code);
  }
  job.run->usage.max_rss_bytes = std::max(job.run->usage.max_rss_bytes, step.usage.max_rss_bytes);
  open_->steps.push_back(std::move(step));
  return {};
}

}  // namespace bulkhead::tools::inline importer
