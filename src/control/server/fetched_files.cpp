#include "control/server/fetched_files.h"

#include <sys/stat.h>

#include <cerrno>
#include <map>
#include <utility>

#include "base/files.h"
#include "io/log.h"
#include "wire/site_programs.h"

namespace bulkhead::control::inline server {
namespace {

constexpr size_t kMostProgramBytes = size_t{16} << 20;  // of all together

class ProgramCopies {
 public:
  // A program may exist only on hosts that have their own files, so no fault stops the controller.
  // What cannot run here becomes an empty file that cannot run either: a pattern must not pass over
  // it.
  void add(const std::string& name, const std::string& path, bool is_run_by_users) {
    struct stat status {};
    const bool is_there = stat(path.c_str(), &status) == 0 || errno != ENOENT;
    if (!is_there) return;
    const auto [entry, is_new] = copies_.try_emplace(name, FetchedFile{name, "", S_IRUSR});
    FetchedFile& copy = entry->second;
    if (is_new && S_ISREG(status.st_mode) && (status.st_mode & 0111) != 0) {
      Result<std::string> text = read_file(path, room_);
      if (!text) {
        return log(Severity::kWarning, "hosts that fetch their configuration cannot run {}: {}",
                   name, text.error().message);
      }
      room_ -= text->size();
      copy = {name, std::move(*text), S_IRWXU};
    }
    // Root's programs may hold secrets.
    if (is_run_by_users && copy.mode == S_IRWXU) copy.mode = 0755;
  }

  std::vector<FetchedFile> take() {
    std::vector<FetchedFile> all;
    all.reserve(copies_.size());
    for (auto& [name, copy] : copies_) all.push_back(std::move(copy));
    return all;
  }

 private:
  std::map<std::string, FetchedFile> copies_;
  size_t room_ = kMostProgramBytes;
};

}  // namespace

FetchedFiles copy_for_agents(const LoadedConfig& config, const std::string& directory) {
  FetchedFiles files;
  for (const auto& [name, text] : config.copies) files.configuration.push_back({name, text});
  SiteScripts scripts = config.cluster.scripts;
  NodeLife life = config.cluster.node_life;
  const size_t prefix = resolve_path(directory, "").size();
  ProgramCopies copies;
  for (const RelativeProgram& program : relative_programs(scripts, life)) {
    const std::vector<std::string> paths =
        program.is_pattern() ? files_matching(program.below(directory))
                             : std::vector{resolve_path(directory, *program.path)};
    for (const std::string& path : paths)
      copies.add(name_of_copy(path.substr(prefix)), path, program.is_run_by_users);
  }
  files.programs = copies.take();
  return files;
}

}  // namespace bulkhead::control::inline server
