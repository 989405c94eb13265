// One program for all of Slurm's commands: it acts on the name that it was called by.

#include <string_view>

#include "base/fd.h"
#include "base/files.h"
#include "front/cli/commands.h"
#include "front/console/console.h"
#include "wire/bulk_heap.h"

int main(int argc, char** argv) {
  using namespace bulkhead;
  using namespace bulkhead::front;
  ensure_standard_streams();
  keep_heap_for_streams();
  const std::string_view name = base_name(argc > 0 ? argv[0] : "");
  for (const Command* command :
       {&kSacctCommand, &kSacctmgrCommand, &kSallocCommand, &kSattachCommand, &kSbatchCommand,
        &kSbcastCommand, &kScancelCommand, &kScontrolCommand, &kSdiagCommand, &kSeffCommand,
        &kSinfoCommand, &kSprioCommand, &kSqueueCommand, &kSreportCommand, &kSrunCommand,
        &kSshareCommand, &kSstatCommand}) {
    if (command->name != name) continue;
    set_command_name(command->name);
    const int status = command->main != nullptr
                           ? command->main(argc, argv)
                           : run_with_flags(*command->syntax, argc, argv, command->run);
    if (flush_output()) return status;
    print_error("cannot write to standard output");
    return status != 0 ? status : 1;
  }
  print_error("call this program through one of its links, such as sbatch or squeue");
  return 2;
}
