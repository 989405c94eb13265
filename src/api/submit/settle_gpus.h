// The rules that join the options about GPUs.
#pragma once

#include <string_view>

#include "api/submit/option_draft.h"

namespace bulkhead {

Applied read_gpu_binding(OptionDraft& draft, std::string_view value);

// The numbers of nodes and tasks that follow from those of GPUs.
Applied settle_counts_by_gpus(OptionDraft& draft);
// Once those numbers are settled.
Applied settle_gpus(OptionDraft& draft);

}  // namespace bulkhead
