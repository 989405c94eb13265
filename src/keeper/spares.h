// What a keeper carries from one job to the next while jobs come thick and fast. Making and
// removing these costs more than a short job itself.
#pragma once

#include <optional>
#include <string>

#include "contain/compartment.h"
#include "model/ids.h"

namespace bulkhead {

class Spares {
 public:
  Spares() = default;
  Spares(const Spares&) = delete;
  Spares& operator=(const Spares&) = delete;
  ~Spares();

  // An empty TMPDIR goes only to the same user, since it may carry more than its mode.
  bool keep_directory(const std::string& path, UserId owner);
  bool reuse_directory(const std::string& path, UserId owner);

  std::string name() const;
  std::optional<SpareCgroups> cgroups;

 private:
  void drop_directory();

  std::string directory_;
  UserId owner_ = 0;
};

}  // namespace bulkhead
