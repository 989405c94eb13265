// The site's programs that nodes run. A relative path means one beside the host's slurm.conf, so it
// travels as it was written.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/launch_settings.h"
#include "model/node_life.h"

namespace bulkhead::inline wire {

struct RelativeProgram {
  std::string* path = nullptr;
  bool may_be_pattern = false;
  bool is_run_by_users = false;

  bool is_pattern() const { return may_be_pattern && path->find_first_of("*?[") != path->npos; }
  // Wildcards in `directory` stand for themselves.
  std::string below(std::string_view directory) const;
};

std::vector<RelativeProgram> relative_programs(SiteScripts& scripts, NodeLife& life);
void anchor_programs(SiteScripts& scripts, NodeLife& life, std::string_view directory);
// Where the copy of a program lies in a directory of copies, which it must not leave by "..".
std::string name_of_copy(std::string_view path);

}  // namespace bulkhead::inline wire
