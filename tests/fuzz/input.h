// What the fuzzers share. Each defines fuzz().
#pragma once

#include <string>
#include <string_view>

namespace bulkhead {

void fuzz(std::string_view input);

// Ends the run, so that libFuzzer saves the input.
void require(bool holds, const char* promise);

// Whether a host list in `input` may be long, yet within the limit. Those would use up a run.
bool expands_slowly(std::string_view input);

// The path of a file that holds `input` until the next call.
std::string as_file(std::string_view input);

}  // namespace bulkhead
