// The directories that a task is given by name, and that its node may lack. This runs as the user.
#pragma once

#include <string>

#include "node/keeper/setting.h"

namespace bulkhead::node::inline keeper {

// Fails for a path in the host's /dev/shm that the job cannot see.
Result<> check_not_hidden(const JobSetting& setting, const std::string& path);

struct WorkingDirectory {
  std::string path;
  std::string complaint;  // lines for the user, if it is not the one that was asked for
};

// Slurm falls back on /tmp, where a script's relative paths name other people's files. Here it is
// an empty directory without write permission: absolute paths work, and no result is put where it
// would be lost.
Result<WorkingDirectory> enter_directory(const JobSetting& setting, const std::string& path);

// Makes the user's own TMPDIR if it is missing, or else puts the job's in its place and returns
// lines that say so.
std::string provide_tmp_directory(const JobSetting& setting, Environment& environment);

}  // namespace bulkhead::node::inline keeper
