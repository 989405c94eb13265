#include "front/cli/run/step_streams.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.h"
#include "front/cli/run/terminal.h"
#include "front/console/console.h"
#include "model/file_pattern.h"
#include "wire/unix_socket.h"

namespace bulkhead::front::inline cli {
namespace {

constexpr std::chrono::milliseconds kBackgroundCheck(250);
constexpr std::chrono::seconds kReaderGrace(3);

// Writing to a full pipe must not keep srun from its signals. But O_NONBLOCK would be shared with
// whoever else has the pipe, so it is opened anew.
Result<Fd> own_output(int fd) {
  struct stat status {};
  if (fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode)) {
    if (auto anew = open_file(format("/proc/self/fd/{}", fd), O_WRONLY | O_NONBLOCK)) return anew;
  }
  return duplicate(fd);
}

bool is_own_stream(const std::string& name) {
  return name.empty() || equals_ignoring_case(name, "all") || parse_number<uint32_t>(name);
}

// The one task that has the stream, if not all do.
Result<std::optional<uint32_t>> chosen_task(std::string_view option, const std::string& name,
                                            const Step& step, const AttachStep& request) {
  if (request.terminal) return 0;
  const auto task = parse_number<uint32_t>(name);
  size_t tasks = request.world.empty() ? total_tasks(step.shares) : 0;
  for (const MpiNode& node : request.world) tasks += node.ranks.size();
  if (task >= tasks) return fail("--{} names task {}, which the step does not have", option, name);
  return task;
}

}  // namespace

Result<StepStreams> StepStreams::open(const Streams& asked, const Job& job, const Step& step,
                                      AttachStep& request) {
  const auto path_at = [&](const std::string& pattern, uint32_t place) {
    return expand_file_pattern(pattern, request.work_dir, job,
                               {step.id, place, place, std::to_string(place)});
  };
  const auto is_shared = [&](const std::string& name) {
    return path_at(name, 0) == path_at(name, 1);
  };
  request.streams.append = asked.append;
  const std::string& error_name = asked.error.empty() ? asked.output : asked.error;
  BH_LET(request.input_task, chosen_task("input", asked.input, step, request));
  BH_LET(request.output_task, chosen_task("output", asked.output, step, request));
  BH_LET(request.error_task, chosen_task("error", error_name, step, request));

  const bool from_file = !is_own_stream(asked.input);
  if (from_file && !is_shared(asked.input)) request.streams.input = asked.input;
  // Only one part of a heterogeneous step can read srun's own input.
  const bool has_reader =
      request.input_task.value_or(0) - step.first_task < total_tasks(step.shares);
  BH_LET(Fd input, !from_file && has_reader
                       ? duplicate(STDIN_FILENO)
                       : open_input(from_file && is_shared(asked.input) ? path_at(asked.input, 0)
                                                                        : "/dev/null"));

  const auto open_sink = [&](const std::string& name, int own,
                             std::string& for_nodes) -> Result<Fd> {
    if (!is_own_stream(name) && is_shared(name)) return open_output(path_at(name, 0), asked.append);
    if (!is_own_stream(name)) for_nodes = name;
    return own_output(own);
  };
  BH_LET(Fd output, open_sink(asked.output, STDOUT_FILENO, request.streams.output));
  BH_LET(Fd errors, open_sink(error_name, STDERR_FILENO, request.streams.error));
  return StepStreams(step.attempt, std::move(input), std::move(output), std::move(errors),
                     (step.shares.size() > 1 || !request.world.empty()) && !request.unbuffered &&
                         !request.terminal);
}

StepStreams::StepStreams(AttemptId attempt, Fd input, Fd output, Fd errors, bool whole_lines)
    : calls_(attempt),
      sinks_{output.get(), errors.get()},
      reads_terminal_(isatty(input.get()) != 0),
      input_(std::move(input)),
      output_(std::move(output), whole_lines),
      errors_(std::move(errors), whole_lines) {}

Result<Fd> StepStreams::add_node(const std::string& node, const std::vector<uint32_t>& tasks,
                                 const AttachStep& request) {
  BH_LET(auto control, make_socket_pair());
  BH_LET(Pipe input, make_pipe());
  BH_LET(Pipe output, make_pipe());
  BH_LET(Pipe errors, make_pipe());
  if (!request.input_task || std::ranges::binary_search(tasks, *request.input_task)) {
    BH_TRY(write_all(input.write_end.get(), first_input_));
    input_.add_sink(std::move(input.write_end));
  }
  Audience& audience = audiences_.emplace_back();
  const auto tap = [&](bool is_error) -> Merger::Tap {
    if (!goes_straight_to_srun(request, tasks.size())) return nullptr;
    return [&audience, task = tasks[0], is_error](std::string_view bytes) {
      audience.show(task, is_error, bytes);
    };
  };
  output_.add_source(std::move(output.read_end), "", tap(false));
  errors_.add_source(std::move(errors.read_end), "", tap(true));
  std::vector<Fd> far_ends;
  for (Fd* end : {&control.second, &input.read_end, &output.write_end, &errors.write_end})
    far_ends.push_back(std::move(*end));
  calls_.add(node, {.body = request}, std::move(far_ends));
  return std::move(control.first);
}

std::optional<Unchanged> StepStreams::start_nodes(const api::Session& session, int interrupt) {
  calls_.start(session);
  return calls_.await_consent(interrupt);
}

void StepStreams::hurry() {
  calls_.hurry();
  readers_due_ = std::min(readers_due_, SteadyClock::now() + kReaderGrace);
}

// A step's helper ends only when its output has been taken.
void StepStreams::pass_over_stalled_readers() {
  readers_due_ = SteadyClock::now() + kReaderGrace;
  for (const int sink : sinks_) {
    pollfd room{sink, POLLOUT, 0};
    if (poll(&room, 1, 0) != 0) continue;
    if (const auto nowhere = open_file("/dev/null", O_WRONLY))
      dup3(nowhere->get(), sink, O_CLOEXEC);
  }
}

Instant StepStreams::watch(PollSet& set) {
  if (SteadyClock::now() >= readers_due_) pass_over_stalled_readers();
  calls_.watch(set);
  for (const std::string& loss : calls_.take_losses()) {
    print_error("{}", loss);
    has_lost_a_node_ = true;
  }
  output_.watch(set);
  errors_.watch(set);
  for (Audience& audience : audiences_) audience.watch(set);
  if (reads_terminal_ && is_in_background()) return SteadyClock::now() + kBackgroundCheck;
  input_.watch(set);
  return readers_due_;
}

void StepStreams::end_when_dry() {
  // Another host's last word may overtake its output.
  calls_.wind_up();
  if (!calls_.has_delivered()) return;
  output_.end_when_dry();
  errors_.end_when_dry();
}

void StepStreams::dismiss_viewers() {
  for (Audience& audience : audiences_) audience.dismiss();
}

int StepStreams::write_error() const {
  const int code = output_.sink_error() != 0 ? output_.sink_error() : errors_.sink_error();
  if (code != 0 && code != EPIPE) return code;
  return has_lost_a_node_ ? ENOLINK : 0;
}

}  // namespace bulkhead::front::inline cli
