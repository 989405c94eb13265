// The syntax of the configuration files, without their meaning.
#pragma once

#include <string>
#include <vector>

#include "base/result.h"

namespace bulkhead::inline config {

inline constexpr int kDeepestInclude = 16;
inline constexpr int kMostIncludes = 1000;

struct Assignment {
  std::string key;
  std::string value;
};

struct ConfigLine {
  std::string place;                    // file:line
  std::vector<Assignment> assignments;  // at least one
};

// A file without its secrets, and without its comments, where old secrets linger. Its name, and
// those that it includes, fit in one directory.
struct ConfigCopy {
  std::string name;
  std::string text;
};

// Joins continued lines, drops comments and puts each included file in its place.
// Each file that was read is added to `copies`, in which the first is always named slurm.conf.
Result<std::vector<ConfigLine>> read_config_lines(const std::string& path,
                                                  std::vector<ConfigCopy>* copies = nullptr);

}  // namespace bulkhead::inline config
