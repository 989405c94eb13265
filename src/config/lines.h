// The syntax of the configuration files, without their meaning.
#pragma once

#include <string>
#include <vector>

#include "base/result.h"

namespace bulkhead {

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

// Joins continued lines, drops comments and puts each included file in its place.
// The names of the files that were read are added to `files`.
Result<std::vector<ConfigLine>> read_config_lines(const std::string& path,
                                                  std::vector<std::string>* files = nullptr);

}  // namespace bulkhead
