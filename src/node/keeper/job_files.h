// The job's TMPDIR and script on one node.
#pragma once

#include <string>

#include "base/environment.h"
#include "base/fd.h"
#include "node/keeper/setting.h"

namespace bulkhead::node::inline keeper {

// A job on several nodes has one name on all. Nodes that share a host share the directory.
std::string name_tmp_directory(const JobSetting& setting);
// Sets TMPDIR, unless the submitter has.
void describe_tmp_directory(const JobSetting& setting, Environment& environment);

// A script's file or an empty TMPDIR. It goes only to the same user, who may have changed more of
// it than its mode.
class SpareFile {
 public:
  SpareFile() = default;
  SpareFile(const SpareFile&) = delete;
  SpareFile& operator=(const SpareFile&) = delete;
  ~SpareFile() { drop(); }

  bool keep(const std::string& path, UserId owner);
  bool reuse_as(const std::string& path, UserId owner);

 private:
  void drop();

  std::string path_;
  UserId owner_ = 0;
};

// What a keeper carries from one job to the next while jobs come thick and fast. Making and
// removing these costs more than a short job itself.
struct Spares {
  ~Spares() {
    if (cgroups) cgroups->remove();
  }

  SpareFile script;
  SpareFile tmp_directory;
  std::optional<SpareCgroups> cgroups;
};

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
