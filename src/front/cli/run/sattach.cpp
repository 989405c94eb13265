#include <unistd.h>

#include <algorithm>
#include <list>
#include <map>

#include "base/hostlist.h"
#include "base/poll_set.h"
#include "base/signals.h"
#include "base/text.h"
#include "front/cli/commands.h"
#include "front/cli/listing/command_line.h"
#include "front/cli/run/running_job.h"
#include "front/cli/run/terminal.h"
#include "front/console/console.h"
#include "model/distribution.h"
#include "model/het_job.h"
#include "tunnel/node_calls.h"
#include "wire/channel.h"
#include "wire/codec.h"
#include "wire/unix_socket.h"

namespace bulkhead::front::inline cli {
namespace {

constexpr Flag kFlags[] = {
    {'l', "label", "", "start each line with its task's number"},
    {0, "layout", "", "print which tasks run on which node, and attach to nothing"},
    {0, "input-filter", "TASK", "send the input to this task alone"},
    {0, "output-filter", "TASK", "show this task's output alone"},
    {0, "error-filter", "TASK", "show this task's errors alone"},
    {0, "pty", "", "join the terminal of a step that has one"},
    {'Q', "quiet", "", "print errors only"},
    {'v', "verbose", "", "say how each task ends; twice, list the options"},
};

constexpr CommandSyntax kSyntax{
    "JOB.STEP", "Joins the streams of a running step. Ctrl-C leaves it, and the step goes on.",
    "sattach --label 12.0", kFlags, ""};

// The tasks' highest, for main(): run_with_flags() knows only success and failure.
int exit_status = 0;

void print_layout(const Step& step) {
  print(format("Job step layout:\n\t{} tasks, {} nodes ({})\n\n", total_tasks(step.shares),
               step.shares.size(), fold_hostlist(node_names(step.shares))));
  const auto tasks = ranks_by_node(step);
  for (size_t i = 0; i < tasks.size(); ++i) {
    print(format("\tNode {} ({}), {} task(s): ", i, step.shares[i].node, tasks[i].size()));
    for (const uint32_t task : tasks[i]) print(format("{} ", task));
    print("\n");
  }
}

class Viewer {
 public:
  Viewer(const CommandLine& line, const Step& step)
      : line_(line), step_(step), calls_(step.attempt) {}

  Result<> attach(const api::Session& session) {
    BH_LET(input_task_, read_filter("input-filter"));
    BH_LET(output_task_, read_filter("output-filter"));
    BH_LET(error_task_, read_filter("error-filter"));
    if (line_.has("pty")) input_task_ = output_task_ = error_task_ = 0;
    std::vector<std::string> nodes;
    for (const NodeShare& share : step_.shares) {
      if (share.released) continue;
      std::vector<Fd> far_ends;
      for (const bool is_control : {true, false}) {
        BH_LET(auto ends, make_socket_pair());
        lines_.push_back({Channel(std::move(ends.first)), nodes.size(), is_control});
        far_ends.push_back(std::move(ends.second));
      }
      calls_.add(nodes.emplace_back(share.node), {.body = Visit{step_.attempt, ViewStep{step_.id}}},
                 std::move(far_ends));
    }
    calls_.start(session);
    calls_.await_replies();
    for (size_t call = 0; call < nodes.size(); ++call) {
      const Refusal* refusal = calls_.refusal(call);
      if (refusal != nullptr && refusal->kind != RefusalKind::kAlreadyEnded)
        return fail("{}: {}", nodes[call], refusal->message.text);
    }
    lines_.remove_if([this](const Line& each) { return calls_.refusal(each.call) != nullptr; });
    return lines_.empty() ? fail("{}", word_for(kJobIsOver)) : Result<>();
  }

  Result<> follow() {
    std::optional<RawTerminal> terminal;
    if (line_.has("pty") && describe_terminal()) send_input(terminal.emplace().typed_ahead());
    while (!lines_.empty() && can_write_) {
      PollSet set;
      calls_.watch(set);
      bool is_backed_up = false;
      for (Line& each : lines_) {
        const bool has_more = each.channel.flush() && each.channel.unsent_bytes() > 0;
        is_backed_up |= has_more;
        set.add(each.channel.fd(), POLLIN | (has_more ? POLLOUT : 0),
                [this, &each] { hear(each); });
      }
      if (has_input_ && !is_backed_up && !is_in_background())
        set.add(STDIN_FILENO, POLLIN, [this] { read_input(); });
      set.wait();
      lines_.remove_if([](const Line& each) { return !each.is_open; });
    }
    for (const auto& [source, rest] : unfinished_) {
      if (!rest.empty()) show({source.first, source.second, "\n"});
    }
    terminal.reset();
    if (const auto losses = calls_.take_losses(); !losses.empty()) return fail("{}", losses[0]);
    return can_write_ ? Result<>() : fail("cannot write the step's output");
  }

 private:
  struct Line {
    Channel channel;
    size_t call = 0;
    bool is_control = false;
    bool is_open = true;
  };

  Result<std::optional<uint32_t>> read_filter(std::string_view option) const {
    const auto text = line_.value(option);
    if (!text) return std::nullopt;
    const auto task = parse_number<uint32_t>(*text);
    if (task && *task - step_.first_task < total_tasks(step_.shares)) return task;
    return fail("--{} names task {}, which the step does not have", option, *text);
  }

  void read_input() {
    char block[4096];
    const ssize_t count = read(STDIN_FILENO, block, sizeof block);
    has_input_ = count > 0;
    if (has_input_) send_input({block, static_cast<size_t>(count)});
  }

  void send_input(const std::string& bytes) {
    for (Line& each : lines_) {
      if (each.is_control) each.channel.queue(encode(StepControl{TaskInput{input_task_, bytes}}));
    }
  }

  void hear(Line& from) {
    from.is_open = from.channel.fill();
    while (const auto frame = from.channel.take()) {
      const auto message = decode<StepControl>(frame->payload);
      if (!message) continue;
      if (const auto* output = std::get_if<TaskOutput>(&message->body)) show(*output);
      const auto* exited = std::get_if<TaskExited>(&message->body);
      if (exited == nullptr) continue;
      const int status = shell_status_of(exited->wait_status);
      exit_status = std::max(exit_status, status);
      if (line_.has("verbose") && !line_.has("quiet"))
        print_message(format("task {} ended with status {}", exited->task, status));
    }
  }

  void show(const TaskOutput& output) {
    if ((output.is_error ? error_task_ : output_task_).value_or(output.task) != output.task) return;
    const std::string text = line_.has("label") ? labelled_lines(output) : output.bytes;
    can_write_ &= write_all(output.is_error ? STDERR_FILENO : STDOUT_FILENO, text).has_value();
  }

  std::string labelled_lines(const TaskOutput& output) {
    constexpr size_t kLongestLine = size_t{64} << 10;
    const size_t width = std::to_string(step_.first_task + total_tasks(step_.shares) - 1).size();
    std::string& line = unfinished_[{output.task, output.is_error}];
    std::string text;
    for (const char c : output.bytes) {
      if (c != '\n') line += c;
      if (c == '\n' || line.size() >= kLongestLine)
        text += format("{:>{}}: {}\n", output.task, width, std::exchange(line, {}));
    }
    return text;
  }

  const CommandLine& line_;
  const Step& step_;
  tunnel::NodeCalls calls_;
  std::optional<uint32_t> input_task_;
  std::optional<uint32_t> output_task_;
  std::optional<uint32_t> error_task_;
  std::list<Line> lines_;
  std::map<std::pair<uint32_t, bool>, std::string> unfinished_;
  bool has_input_ = true;
  bool can_write_ = true;
};

Result<> attach(const CommandLine& line) {
  if (line.operands.size() != 1) return fail("name one step, as in: sattach 12.0");
  if (std::ranges::count(line.flags, "verbose", &CommandLine::Given::name) > 1) {
    for (const auto& [name, value] : option_values(kSyntax, line))
      print_message(format("{:<15}: {}", name, value));
  }
  api::Session session;
  const auto found = find_running_job(session, line.operands[0]);
  if (!found) return fail("Could not get job step info: {}", found.error().message.text);
  if (!found->step) return fail("name a step of the job, as in: sattach {}.0", found->job.id);
  if (line.has("layout")) {
    print_layout(*found->step);
    return {};
  }
  Viewer viewer(line, *found->step);
  BH_TRY(viewer.attach(session));
  return viewer.follow();
}

int sattach_main(int argc, char** argv) {
  const int status = run_with_flags(kSyntax, argc, argv, attach);
  return status != 0 ? status : exit_status;
}

}  // namespace

constexpr Command kSattachCommand{.name = "sattach", .main = sattach_main};

}  // namespace bulkhead::front::inline cli
