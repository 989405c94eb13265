#include "wire/site_programs.h"

#include "base/files.h"
#include "base/text.h"

namespace bulkhead::inline wire {

std::string RelativeProgram::below(std::string_view directory) const {
  const bool is_globbed =
      is_pattern() || (may_be_pattern && directory.find_first_of("*?[") != directory.npos);
  std::string literal;
  for (const char each : directory) {
    if (is_globbed && std::string_view("*?[\\").find(each) != std::string_view::npos)
      literal += '\\';
    literal += each;
  }
  return resolve_path(literal, *path);
}

std::vector<RelativeProgram> relative_programs(SiteScripts& scripts, NodeLife& life) {
  std::vector<RelativeProgram> programs = {{.path = &life.health_program}};
  for (std::string& path : scripts.prologs) programs.push_back({&path, true});
  for (std::string& path : scripts.epilogs) programs.push_back({&path, true});
  for (std::string* path : {&scripts.task_prolog, &scripts.task_epilog})
    programs.push_back({.path = path, .is_run_by_users = true});
  std::erase_if(programs, [](const RelativeProgram& program) {
    return program.path->empty() || program.path->starts_with('/');
  });
  return programs;
}

void anchor_programs(SiteScripts& scripts, NodeLife& life, std::string_view directory) {
  for (const RelativeProgram& program : relative_programs(scripts, life))
    *program.path = program.below(directory);
}

std::string name_of_copy(std::string_view path) {
  std::vector<std::string> parts;
  for (const std::string_view part : split(path, '/')) {
    if (!part.empty() && part != ".") parts.emplace_back(part == ".." ? "^" : part);
  }
  return join(parts, "/");
}

}  // namespace bulkhead::inline wire
