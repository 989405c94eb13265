#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <string>
#include <string_view>

#include "base/files.h"

namespace bulkhead {

// A folder that lasts as long as a test.
class ScratchDirectory {
 public:
  ScratchDirectory() : path_(testing::TempDir() + "bulkhead-test-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) std::abort();
  }
  ScratchDirectory(const ScratchDirectory&) = delete;
  ~ScratchDirectory() { EXPECT_TRUE(remove_tree(path_)); }

  std::string path(std::string_view name) const { return resolve_path(path_, name); }
  // Returns the file's path.
  std::string write(std::string_view name, std::string_view text) const {
    EXPECT_TRUE(replace_file(path(name), text));
    return path(name);
  }

 private:
  std::string path_;
};

}  // namespace bulkhead
