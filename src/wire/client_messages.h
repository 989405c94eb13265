// What a command says to the agent on its host, which answers with a Reply, and to a step.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "model/node_protocol.h"
#include "model/replies.h"
#include "wire/mpi_messages.h"
#include "wire/protocol_version.h"

namespace bulkhead::inline wire {

// An encoded Request. The agent passes it on unread, so it need not know newer fields.
struct Opaque {
  std::string bytes;
  std::string token;  // if there is one, the controller acts for its user, or not at all
};

struct WindowSize {
  uint32_t rows = 0;
  uint32_t columns = 0;
};

// --pty: the terminal that task 0 gets.
struct TerminalSettings {
  WindowSize size;
  std::string modes;  // a struct termios
};

struct TaskCommand {
  std::vector<std::string> words;
};

// --slurmd-debug: what a step's helper tells srun besides its errors.
enum class HelperLog : uint8_t { kErrors, kVerbose, kDebug };

// srun starts a granted step on one node. Four descriptors come with it: the step's control
// socket, and pipes for its input, output and errors. Reply: Changed, once the keeper has them.
struct AttachStep {
  AttemptId attempt;
  StepId step = 0;
  std::vector<std::string> command;
  std::vector<std::string> environment;
  std::string work_dir;
  Streams streams;                     // an empty name is srun's own stream
  std::optional<uint32_t> input_task;  // none: every task reads the input
  bool label = false;
  bool unbuffered = false;
  ProcessSettings process;
  std::optional<uint32_t> output_task;  // none: every task's output is kept
  std::optional<uint32_t> error_task;
  std::vector<TaskCommand> programs;  // --multi-prog: one for each task on this node
  std::optional<TerminalSettings> terminal;
  std::string cpu_binding;        // as --cpu-bind spells it
  uint32_t threads_per_core = 0;  // that tasks are bound to; 0: all
  uint32_t gpus_per_task = 0;     // 0: see tasks_per_gpu
  uint32_t tasks_per_gpu = 0;     // 0: each task sees all of the step's
  std::string task_prolog;
  std::string task_epilog;
  bool keeps_counts = false;  // --preserve-env
  WarningSignal warning;
  MpiSettings mpi;
  std::string srun_address;  // empty: srun is on this host
  // For a part of a heterogeneous step: the nodes of all parts, and what describes the whole.
  std::vector<MpiNode> world;
  std::vector<std::string> het_variables;
  std::vector<std::string> own_variables;  // they tell of srun's options, and replace the job's
  HelperLog log = HelperLog::kErrors;
  bool awaits_debugger = false;  // each task stops at its first instruction
  std::string memory_binding;    // as --mem-bind spells it
  std::string tres_binding;      // as --tres-bind does
};

// sattach joins a running step on one node. Two sockets come with it: one for control, and one on
// which TaskOutput arrives. Reply: Changed.
struct ViewStep {
  StepId step = 0;
};

// sbcast has a file written on one node. Two pipes come with it: one with the file's bytes, and one
// on which a line comes back, empty unless it names an error. Reply: Changed.
struct CopyFile {
  std::string path;
  bool replaces = false;
  bool keeps_times = false;
  uint64_t size = 0;
  uint32_t mode = 0;
  int64_t access_ns = 0;
  int64_t change_ns = 0;
};

struct Visit {
  AttemptId attempt;
  std::variant<ViewStep, CopyFile> body;
};

// In place of a step in ReadMeter, which then gives only the processes of the job's logins.
inline constexpr StepId kLoginsOfJob = 0xFFFFFF00;

// Reply: Metered.
struct ReadMeter {
  AttemptId attempt;
  StepId step = 0;
  bool with_processes = false;
};

// Makes this connection part of a tunnel to FromClient::node; see tunnel_messages.h.
struct OpenTunnel {
  std::string id;
  bool is_new = false;            // no node end has greeted it yet
  uint32_t patience_seconds = 0;  // 0: SlurmdTimeout
};

struct FromClient {
  uint32_t version = kProtocolVersion;
  std::variant<Opaque, AttachStep, ReadMeter, Visit, OpenTunnel, SallocEnd> body;
  std::string node;  // whose keeper is meant; empty: this agent's
};

// On a step's control socket.

struct TaskSignal {
  int32_t signal = 0;
  bool cancels = false;  // the step ends as CANCELLED
};

struct TaskExited {
  uint32_t task = 0;
  int32_t wait_status = 0;
};

// The keeper's last word, when every process of the step is gone.
struct StepOver {
  Outcome outcome;
  std::vector<std::string> notices;  // for a job that has no error output of its own
};

// From a keeper to a step's helper, with sattach's two sockets. From a helper to srun, with the one
// for output, if the output goes straight to srun.
struct NewViewer {};

struct TaskOutput {
  uint32_t task = 0;
  bool is_error = false;
  std::string bytes;
};

// From sattach.
struct TaskInput {
  std::optional<uint32_t> task;  // none: every task
  std::string bytes;
};

// From a keeper to a step's helper, and on to srun, which prints it.
struct StepNotice {
  std::string text;
};

// From a keeper to a step's helper, and on to srun: the tasks have KillWait to end in.
struct StepStopping {};

// From a helper to srun, for AttachStep::awaits_debugger.
struct TaskStopped {
  uint32_t task = 0;
  int32_t pid = 0;
  std::string program;
};

struct StepControl {
  std::variant<TaskSignal, TaskExited, StepOver, WindowSize, NewViewer, TaskOutput, TaskInput,
               MpiExchange, StepNotice, StepStopping, TaskStopped>
      body;
};

}  // namespace bulkhead::inline wire
