// The job's TMPDIR on one node.
#pragma once

#include <string>

#include "base/environment.h"
#include "base/fd.h"
#include "node/keeper/setting.h"
#include "node/keeper/spares.h"

namespace bulkhead {

// A job on several nodes has one name on all. Nodes that share a host share the directory.
std::string name_tmp_directory(const JobSetting& setting);
// Sets TMPDIR, unless the submitter has.
void describe_tmp_directory(const JobSetting& setting, Environment& environment);
// Gives a directory or a script that the keeper has made to the job's owner.
Result<> give_to_owner(int fd, const JobSpec& spec, const std::string& path);

class TmpDirectory {
 public:
  Result<> make(const JobSetting& setting, SpareFile& spare);
  // Returns whether it is this keeper's to remove.
  bool leave(const JobSetting& setting);

 private:
  Result<> join(const JobSetting& setting);

  Fd shared_;
};

}  // namespace bulkhead
