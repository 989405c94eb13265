// A ledger as the agent saves it, and as `bulkhead ledger` shows it.
#pragma once

#include <optional>
#include <string>

#include "node/ledger/ledger.h"

namespace bulkhead::node::inline ledger {

std::string save_ledger(const Ledger& ledger);
std::optional<Ledger> restore_ledger(const std::string& text);

// `is_withheld`: what is lost is no longer offered to jobs.
std::string ledger_report(const std::string& node, const Ledger& ledger, bool is_withheld = true);
std::string ledger_json(const std::string& node, const Ledger& ledger);
// "120 MB of kernel memory lost (kmalloc-4k; job 17, likely)"
std::string describe_loss(const LedgerSummary& summary);

}  // namespace bulkhead::node::inline ledger
