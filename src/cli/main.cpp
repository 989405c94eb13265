// One program for all of Slurm's commands: it acts on the name that it was called by.
#include <array>
#include <string_view>

#include "base/fd.h"
#include "base/files.h"
#include "cli/commands.h"
#include "cli/console.h"

namespace {

struct Command {
  std::string_view name;
  int (*run)(int, char**);
};

constexpr std::array<Command, 9> kCommands = {{
    {"sacct", bulkhead::sacct_main},
    {"salloc", bulkhead::salloc_main},
    {"sbatch", bulkhead::sbatch_main},
    {"scancel", bulkhead::scancel_main},
    {"scontrol", bulkhead::scontrol_main},
    {"sinfo", bulkhead::sinfo_main},
    {"squeue", bulkhead::squeue_main},
    {"srun", bulkhead::srun_main},
    {"sstat", bulkhead::sstat_main},
}};

}  // namespace

int main(int argc, char** argv) {
  using namespace bulkhead;
  ensure_standard_streams();
  const std::string_view name = base_name(argc > 0 ? argv[0] : "");
  for (const Command& command : kCommands) {
    if (command.name != name) continue;
    set_command_name(command.name);
    const int status = command.run(argc, argv);
    if (flush_output()) return status;
    print_error("cannot write to standard output");
    return status != 0 ? status : 1;
  }
  print_error("call this program through one of its links, such as sbatch or squeue");
  return 2;
}
