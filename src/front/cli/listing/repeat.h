// What squeue and sinfo share around their tables: --iterate and the lines above the header.
#pragma once

#include <functional>
#include <string_view>

#include "front/cli/listing/command_line.h"

namespace bulkhead::front::inline cli {

inline constexpr Flag kIterateFlag = {'i', "iterate", "SECONDS", "list again at this interval"};

// Once, or with --iterate until a listing fails or nobody reads it.
Result<> repeat_listing(const CommandLine& line, const std::function<Result<>()>& list);
// The date and the cluster where the options ask for them, then the header, unless --noheader.
void print_heading(const CommandLine& line, std::string_view named_cluster,
                   std::string_view header);

}  // namespace bulkhead::front::inline cli
