// srun --multi-prog: a file whose lines say which tasks run which program.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace bulkhead::front::inline cli {

// Each task's command. A line is "0,2-5 PROGRAM ARGUMENT...", or starts with "*" for the tasks that
// are left. %t is the task's number and %o its place in the line's list, except in single quotes.
// `name` is the file's, for messages.
Result<std::vector<std::vector<std::string>>> parse_task_programs(std::string_view text,
                                                                  std::string_view name,
                                                                  uint32_t tasks);

}  // namespace bulkhead::front::inline cli
