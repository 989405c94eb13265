// The file of "sacctmgr dump" and "sacctmgr load".
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "model/accounts.h"

namespace bulkhead::control::inline accounts {

// Reads "MaxJobs=5" or "qos+='a,b'". The key of a word without "=" is empty.
AccountTerm read_term(std::string_view word);

// The commands that load the text, each with its line. An error begins "LINE: ", as does a refusal
// of the commands. With `cluster`, that name stands for the one in the file.
Result<std::vector<AccountCommand>> read_flat_file(std::string_view text,
                                                   const std::string& cluster = "");

// `entries` are the records as stored, with one cluster's associations in the order of the tree.
std::string write_flat_file(const std::string& cluster, const std::vector<AccountEntry>& entries);

}  // namespace bulkhead::control::inline accounts
