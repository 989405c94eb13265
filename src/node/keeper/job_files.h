// The job's TMPDIR and script on one node.
#pragma once

#include <string>

#include "base/environment.h"
#include "base/fd.h"
#include "node/keeper/setting.h"
#include "node/keeper/spares.h"

namespace bulkhead::node::inline keeper {

// A job on several nodes has one name on all. Nodes that share a host share the directory.
std::string name_tmp_directory(const JobSetting& setting);
// Sets TMPDIR, unless the submitter has.
void describe_tmp_directory(const JobSetting& setting, Environment& environment);

class JobFiles {
 public:
  JobFiles(const JobSetting& setting, Spares& spares) : setting_(setting), spares_(spares) {}

  std::vector<std::string> paths() const;
  Result<> write_script();
  Result<> make_tmp_directory();
  // Returns whether it is this keeper's to remove.
  bool leave_tmp_directory();
  // Removes them, or keeps them as spares. False if the TMPDIR needs emptying, which may block.
  bool remove(bool may_keep);

 private:
  Result<> join_tmp_directory();

  const JobSetting& setting_;
  Spares& spares_;
  Fd shared_tmp_;
};

}  // namespace bulkhead::node::inline keeper
