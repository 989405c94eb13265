// What a keeper carries from one job to the next while jobs come thick and fast. Making and
// removing these costs more than a short job itself.
#pragma once

#include <optional>
#include <string>

#include "model/ids.h"
#include "node/contain/compartment.h"

namespace bulkhead::node::inline keeper {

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

struct Spares {
  ~Spares() {
    if (cgroups) cgroups->remove();
  }

  SpareFile script;
  SpareFile tmp_directory;
  std::optional<SpareCgroups> cgroups;
};

}  // namespace bulkhead::node::inline keeper
