// The options that say which of a node's CPUs, GPUs and memory a job and its tasks use.
#pragma once

#include "api/submit/option_draft.h"

namespace bulkhead::api::inline submit {

std::span<const Option> binding_options();
// Before the GPUs are settled, since it goes by those that were asked for each task.
Applied settle_bindings(OptionDraft& draft);

}  // namespace bulkhead::api::inline submit
