#include "tools/import/sacct_records.h"

#include <algorithm>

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
