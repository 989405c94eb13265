// During an upgrade a job may have keepers of the last release, which pass over what they do not
// know.
#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "model/job.h"
#include "wire/client_messages.h"

namespace bulkhead::front::inline cli {

// Fails if the tasks would not get what they depend on. Otherwise it restates what can be said in
// those keepers' terms, and returns a warning for each option that will have no effect.
Result<std::vector<std::string>> adapt_to_keepers(AttachStep& request, const Job& job,
                                                  const Step& step);

// For a command that asks for the processes of a job: false, with a warning, if it will get none.
bool check_lists_processes(const Job& job);

}  // namespace bulkhead::front::inline cli
