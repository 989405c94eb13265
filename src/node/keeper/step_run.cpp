#include "node/keeper/step_run.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/signals.h"
#include "base/text.h"
#include "node/contain/processes.h"
#include "node/keeper/job_gpus.h"
#include "node/keeper/step_helper.h"
#include "node/keeper/task.h"
#include "wire/codec.h"
#include "wire/unix_socket.h"

namespace bulkhead::node::inline keeper {
namespace {

constexpr uint32_t kLongestStepMinutes = 50'000'000;  // a century: more would overflow the clock

// A helper's is a socket, so that viewers can be passed to it.
Result<Pipe> make_report_line(bool for_helper) {
  if (!for_helper) return make_pipe();
  BH_LET(auto ends, make_socket_pair());
  return Pipe{std::move(ends.first), std::move(ends.second)};
}

StepReport read_reports(const Fd& pipe) {
  char block[8192];
  const std::string_view bytes(block, std::max<ssize_t>(0, read(pipe.get(), block, sizeof block)));
  StepReport all;
  for (const std::string_view payload : unframe(bytes)) {
    StepReport report = decode<StepReport>(payload).value_or(StepReport());
    if (report.launch_error.empty()) report.launch_error = all.launch_error;
    all = std::move(report);
  }
  return all;
}

}  // namespace

Result<> StepRun::start(const JobSetting& setting, Compartment& compartment, const Child& child) {
  BH_LET(Pipe line, make_report_line(is_sruns()));
  const int report_end = line.write_end.get();
  const auto abandon = [&](const Error& error) { abandon_launch(report_end, error); };
  const auto found = std::ranges::find(step.shares, setting.share().node, &NodeShare::node);
  const NodeShare share = found == step.shares.end() ? NodeShare() : *found;
  BH_LET(first,
         compartment.open_cell(
             step.id, setting.limit_for(share.memory_mb), !is_script(), [&] { child(report_end); },
             abandon, files_hidden_from_step(setting, step, share)));
  report = std::move(line.read_end);
  set_nonblocking(report.get());
  started = true;
  return {};
}

void StepRun::set_deadline(std::chrono::milliseconds used) {
  const uint32_t minutes = step.time_limit_minutes;
  const std::chrono::minutes limit(std::min(minutes, kLongestStepMinutes));
  deadline = minutes != kNoTimeLimit ? SteadyClock::now() + limit - used : kNever;
}

Result<> StepRun::start_helper(const JobSetting& setting, Compartment& compartment) {
  const SrunAttachment attachment = *std::exchange(waiting, std::nullopt);
  const AttachStep& request = attachment.message.request;
  const std::vector<Fd>& fds = attachment.descriptors;
  warning = request.warning;
  awaits_debugger = request.awaits_debugger;
  set_deadline({});
  const auto share = std::ranges::find(step.shares, setting.share().node, &NodeShare::node);
  if (share != step.shares.end()) BH_TRY(tasks.open(share->tasks));
  return start(setting, compartment, [&](int report_end) {
    run_step_helper(setting, {step, request, control->fd(), fds[1].get(), fds[2].get(),
                              fds[3].get(), report_end, tasks.slots()});
  });
}

std::vector<pid_t> StepRun::processes(const Compartment& compartment) const {
  return is_sruns() && first != 0 ? descendants_of(first) : compartment.processes(step.id);
}

bool StepRun::tell_helper(const StepControl& message, std::vector<Fd> descriptors) const {
  if (!is_sruns() || !started) return false;
  Channel helper(duplicate(report.get()).value_or(Fd()));
  helper.queue(encode(message), std::move(descriptors));
  return helper.flush() && helper.unsent_bytes() == 0;
}

StepEvidence StepRun::finish(Compartment& compartment) {
  StepReport last = read_reports(report);
  StepEvidence evidence{.wait_status = last.wait_status.value_or(wait_status),
                        .launch_error = printable(last.launch_error),
                        .stopped = stopped};
  evidence.reached_limit = reached_limit;
  if (last.cancelled && !stopped) evidence.stopped = plain_cancellation();
  if (!evidence.stopped) evidence.strays = std::move(last.strays);
  CellReport cell = compartment.close_cell(
      step.id, !evidence.stopped && shell_status_of(evidence.wait_status) == 128 + SIGKILL);
  evidence.memory = std::move(cell.verdict);
  evidence.usage = to_usage(cell.usage);
  const bool speaks_of_job = is_script() && (evidence.wait_status != 0 || evidence.stopped);
  evidence.peak_bytes = (speaks_of_job ? compartment.read_meter() : cell.usage.memory).most_need();
  return evidence;
}

void tell_srun(Channel& control, const StepOver& last_word) {
  control.queue(encode(StepControl{last_word}));
  control.flush();
}

}  // namespace bulkhead::node::inline keeper
