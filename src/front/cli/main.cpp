// One program for all of Slurm's commands: it acts on the name that it was called by.

#include <string_view>

#include "base/fd.h"
#include "base/files.h"
#include "front/cli/commands.h"
#include "front/console/console.h"

namespace {

struct Command {
  std::string_view name;
  int (*run)(int, char**);
};

constexpr Command kCommands[] = {
    {"sacct", bulkhead::sacct_main},     {"sacctmgr", bulkhead::sacctmgr_main},
    {"salloc", bulkhead::salloc_main},   {"sattach", bulkhead::sattach_main},
    {"sbatch", bulkhead::sbatch_main},   {"sbcast", bulkhead::sbcast_main},
    {"scancel", bulkhead::scancel_main}, {"scontrol", bulkhead::scontrol_main},
    {"sdiag", bulkhead::sdiag_main},     {"seff", bulkhead::seff_main},
    {"sinfo", bulkhead::sinfo_main},     {"sprio", bulkhead::sprio_main},
    {"squeue", bulkhead::squeue_main},   {"sreport", bulkhead::sreport_main},
    {"srun", bulkhead::srun_main},       {"sshare", bulkhead::sshare_main},
    {"sstat", bulkhead::sstat_main},
};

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
