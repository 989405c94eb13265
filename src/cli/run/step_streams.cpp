#include "cli/run/step_streams.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "model/file_pattern.h"

namespace bulkhead {
namespace {

constexpr std::chrono::milliseconds kBackgroundCheck(250);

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
  return name.empty() || equals_ignoring_case(name, "all");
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

  request.input_task = parse_number<uint32_t>(asked.input);
  if (request.input_task >= total_tasks(step.shares)) {
    return fail("--input names task {}, which the step does not have", asked.input);
  }
  const bool from_file = !is_own_stream(asked.input) && !request.input_task;
  if (from_file && !is_shared(asked.input)) request.streams.input = asked.input;
  BH_LET(Fd input,
         !from_file ? duplicate(STDIN_FILENO)
                    : open_input(is_shared(asked.input) ? path_at(asked.input, 0) : "/dev/null"));

  const auto open_sink = [&](const std::string& name, int own, std::string& for_nodes,
                             bool append) -> Result<Fd> {
    if (parse_number<uint32_t>(name)) {
      return fail("choosing one task's output by its number, as in '{}', is not supported", name);
    }
    if (!is_own_stream(name) && is_shared(name)) return open_output(path_at(name, 0), append);
    if (!is_own_stream(name)) for_nodes = name;
    return own_output(own);
  };
  const std::string& error_name = asked.error.empty() ? asked.output : asked.error;
  BH_LET(Fd output, open_sink(asked.output, STDOUT_FILENO, request.streams.output, asked.append));
  BH_LET(Fd errors, open_sink(error_name, STDERR_FILENO, request.streams.error, asked.append));
  return StepStreams(std::move(input), std::move(output), std::move(errors),
                     step.shares.size() > 1 && !request.unbuffered, request.input_task);
}

StepStreams::StepStreams(Fd input, Fd output, Fd errors, bool whole_lines,
                         std::optional<uint32_t> input_task)
    : reads_terminal_(isatty(input.get()) != 0),
      input_task_(input_task),
      input_(std::move(input)),
      output_(std::move(output), whole_lines),
      errors_(std::move(errors), whole_lines) {}

Result<std::vector<Fd>> StepStreams::connect(uint32_t first_task, uint32_t tasks) {
  BH_LET(Pipe input, make_pipe());
  BH_LET(Pipe output, make_pipe());
  BH_LET(Pipe errors, make_pipe());
  const uint32_t reader = input_task_.value_or(first_task);
  if (reader >= first_task && reader < first_task + tasks)
    input_.add_sink(std::move(input.write_end));
  output_.add_source(std::move(output.read_end));
  errors_.add_source(std::move(errors.read_end));
  std::vector<Fd> far_ends;
  for (Fd* end : {&input.read_end, &output.write_end, &errors.write_end}) {
    far_ends.push_back(std::move(*end));
  }
  return far_ends;
}

Instant StepStreams::watch(PollSet& set) {
  output_.watch(set);
  errors_.watch(set);
  // Reading the terminal from the background would stop srun.
  const pid_t foreground = reads_terminal_ ? tcgetpgrp(STDIN_FILENO) : -1;
  if (foreground > 0 && foreground != getpgrp()) return SteadyClock::now() + kBackgroundCheck;
  input_.watch(set);
  return kNever;
}

void StepStreams::end_when_dry() {
  output_.end_when_dry();
  errors_.end_when_dry();
}

int StepStreams::write_error() const {
  const int code = output_.sink_error() != 0 ? output_.sink_error() : errors_.sink_error();
  return code == EPIPE ? 0 : code;
}

}  // namespace bulkhead
