#include "node/keeper/task_streams.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "base/text.h"

namespace bulkhead::node::inline keeper {

bool TaskStreams::keeps_lines_whole() const {
  return !request_.unbuffered && (request_.label || tasks_.numbers().size() > 1);
}

Result<std::array<Fd, 3>> TaskStreams::open(uint32_t task) {
  std::array<Fd, 3> streams;
  if (request_.terminal && tasks_.has_terminal(task)) {
    BH_TRY(open_terminal(*request_.terminal));
    for (Fd& stream : streams) {
      BH_LET(stream, duplicate(tasks_terminal_.get()));
    }
    return streams;
  }
  BH_LET(streams[0], open_input_of(task));
  BH_LET(streams[1], open_output_of(task, false));
  BH_LET(streams[2], open_output_of(task, true));
  return streams;
}

Result<> TaskStreams::feed(Fd sink) {
  if (!input_) {
    BH_LET(Fd source, duplicate(launch_.input));
    input_.emplace(std::move(source));
  }
  input_->add_sink(std::move(sink));
  return {};
}

Merger::Tap TaskStreams::tap(uint32_t task, bool is_error) {
  return [this, task, is_error](std::string_view bytes) { audience_.show(task, is_error, bytes); };
}

Result<Fd> TaskStreams::open_input_of(uint32_t task) {
  if (!request_.streams.input.empty())
    return open_input(tasks_.path_for(request_.streams.input, task));
  if (request_.input_task.value_or(task) != task) return open_input("/dev/null");
  if (tasks_.numbers().size() == 1 || request_.input_task) return duplicate(launch_.input);
  BH_LET(Pipe pipe, make_pipe());
  BH_TRY(feed(std::move(pipe.write_end)));
  return std::move(pipe.read_end);
}

Result<Fd> TaskStreams::open_output_of(uint32_t task, bool is_error) {
  const std::string& pattern = is_error ? request_.streams.error : request_.streams.output;
  if (!pattern.empty()) {
    const std::string path = tasks_.path_for(pattern, task);
    if (request_.label) return open_labelled_file(path, task);
    const bool is_first = opened_.insert(path).second;
    return open_output(path, request_.streams.append || !is_first);
  }
  if ((is_error ? request_.error_task : request_.output_task).value_or(task) != task)
    return open_file("/dev/null", O_WRONLY);
  const int to_srun = is_error ? launch_.errors : launch_.output;
  if (goes_straight_to_srun(request_, tasks_.numbers().size())) return duplicate(to_srun);
  BH_LET(Pipe pipe, make_pipe());
  set_nonblocking(to_srun);
  (is_error ? errors_ : output_)
      .add_source(std::move(pipe.read_end), label_of(task), tap(task, is_error));
  return std::move(pipe.write_end);
}

std::string TaskStreams::label_of(uint32_t task) const {
  if (!request_.label) return {};
  const size_t width = std::to_string(count_ranks(tasks_.world()) - 1).size();
  return format("{:>{}}: ", task, width);
}

Result<Fd> TaskStreams::open_labelled_file(const std::string& path, uint32_t task) {
  if (!labelled_files_.contains(path)) {
    BH_LET(Fd file, open_output(path, request_.streams.append));
    labelled_files_.try_emplace(path, std::move(file), keeps_lines_whole());
  }
  BH_LET(Pipe pipe, make_pipe());
  labelled_files_.at(path).add_source(std::move(pipe.read_end), label_of(task));
  return std::move(pipe.write_end);
}

Result<> TaskStreams::open_terminal(const TerminalSettings& settings) {
  terminal_.reset(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
  char name[64];
  if (!terminal_ || grantpt(terminal_.get()) != 0 || unlockpt(terminal_.get()) != 0 ||
      ptsname_r(terminal_.get(), name, sizeof name) != 0) {
    return fail_errno("cannot make a terminal");
  }
  BH_LET(tasks_terminal_, open_file(name, O_RDWR | O_NOCTTY));
  if (termios modes{}; settings.modes.size() == sizeof modes) {
    memcpy(&modes, settings.modes.data(), sizeof modes);
    tcsetattr(tasks_terminal_.get(), TCSANOW, &modes);
  }
  resize_terminal(settings.size);
  BH_LET(Fd keys, duplicate(terminal_.get()));
  BH_LET(Fd screen, duplicate(terminal_.get()));
  set_nonblocking(launch_.output);
  output_.add_source(std::move(screen), "", tap(0, false));
  return feed(std::move(keys));
}

void TaskStreams::resize_terminal(const WindowSize& size) const {
  const winsize window{static_cast<uint16_t>(size.rows), static_cast<uint16_t>(size.columns), 0, 0};
  if (terminal_) ioctl(terminal_.get(), TIOCSWINSZ, &window);
}

Fd TaskStreams::reach_input(uint32_t task, pid_t pid) const {
  if (tasks_.has_terminal(task)) return duplicate(terminal_.get()).value_or(Fd());
  const auto input = open_file(format("/proc/{}/fd/0", pid), O_PATH);
  struct stat status {};
  if (!input || fstat(input->get(), &status) != 0 || !S_ISFIFO(status.st_mode)) return {};
  return open_file(format("/proc/self/fd/{}", input->get()), O_WRONLY | O_NONBLOCK).value_or(Fd());
}

void TaskStreams::watch(PollSet& set) {
  output_.watch(set);
  for (auto next = labelled_files_.begin(); next != labelled_files_.end();) {
    auto& [path, file] = *next;
    if (file.sink_error() == 0) {
      file.watch(set);
      ++next;
      continue;
    }
    tell_user(format("slurmstepd: error: cannot write {}: {}\n", printable(path),
                     strerror(file.sink_error())));
    next = labelled_files_.erase(next);
  }
  errors_.watch(set);
  if (input_) input_->watch(set);
  audience_.watch(set);
}

void TaskStreams::end_when_dry() {
  output_.end_when_dry();
  errors_.end_when_dry();
  for (auto& [path, file] : labelled_files_) file.end_when_dry();
}

bool TaskStreams::done() const {
  return output_.done() && errors_.done() &&
         std::ranges::all_of(labelled_files_,
                             [](const auto& entry) { return entry.second.done(); });
}

}  // namespace bulkhead::node::inline keeper
