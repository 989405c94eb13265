// The `bulkhead` command.
#include <string_view>

#include "base/fd.h"
#include "base/files.h"
#include "base/run_program.h"
#include "front/console/console.h"
#include "front/manage/children.h"
#include "front/manage/dispatch.h"

int main(int argc, char** argv) {
  using namespace bulkhead;
  ensure_standard_streams();
  for (const OwnProgram& own : kOwnPrograms) {
    if (argc < 2 || std::string_view(argv[1]) != own.subcommand) continue;
    std::vector<std::string> command{program_directory() + "/" + own.program};
    command.insert(command.end(), argv + 2, argv + argc);
    print_error("{}", replace_process(command).message);
    return 1;
  }
  const auto arguments = parse_arguments(argc, argv);
  if (!arguments) return arguments.error();
  const std::string& name = arguments->subcommand;
  if (name == "run" || name == "up" || name == "doctor") move_to_delegated_scope(argc, argv);
  const Result<int> status = dispatch_subcommand(*arguments);
  if (status) return flush_output() ? *status : 1;
  print_error("{}", status.error().message);
  return name == "run" ? kRunFailure : 1;
}
