// sacctmgr load: the commands that flat_file.h makes of a file, in their order.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "control/accounts/editor.h"

namespace bulkhead::control::inline accounts {

class AccountLoader {
 public:
  explicit AccountLoader(AccountEditor& editor) : editor_(editor), draft_(editor.draft()) {}

  // The file's cluster is to have only the associations that the file has.
  Result<> begin_clean_load();
  // Makes the record if it is missing, and sets what the line mentions.
  Result<> load(const AccountCommand& command);
  void finish();

 private:
  Result<> load_cluster(const std::string& name, const Terms& terms);
  Result<> load_account(const std::string& name, const std::string& parent, Terms terms);
  Result<> load_user(const std::string& name, Terms terms);
  void clear_cluster();

  AccountEditor& editor_;
  Registry& draft_;
  std::string cluster_;
  bool is_clean_ = false;
  std::vector<std::pair<AssociationKey, uint32_t>> cleared_;  // with their ids
};

}  // namespace bulkhead::control::inline accounts
