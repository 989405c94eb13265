#include "base/files.h"

#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include "scratch_directory.h"

namespace bulkhead {
namespace {

TEST(Files, ReplacesAFileAndLeavesNothingElse) {
  const ScratchDirectory scratch;
  scratch.write("file", "old");
  const std::string path = scratch.write("file", "new");
  EXPECT_EQ(read_file(path).value(), "new");
  EXPECT_EQ(list_directory(scratch.path("")), std::vector<std::string>{"file"});
}

TEST(Files, SaysWhyAFileCannotBeRead) {
  const ScratchDirectory scratch;
  EXPECT_EQ(read_file(scratch.path("missing")).error().system_code, ENOENT);
  const std::string path = scratch.write("file", "12345");
  EXPECT_TRUE(read_file(path, 5));
  EXPECT_EQ(read_file(path, 4).error().system_code, EFBIG);
}

TEST(Files, RemovesDeepAndLockedTreesWithoutFollowingLinks) {
  const ScratchDirectory scratch;
  ASSERT_TRUE(make_directories(scratch.path("kept"), 0700));
  const std::string kept = scratch.write("kept/file", "");
  std::string deepest = scratch.path("tree");
  for (int depth = 0; depth < 300; ++depth) deepest += "/d";
  ASSERT_TRUE(make_directories(deepest, 0700));
  ASSERT_EQ(symlink(scratch.path("kept").c_str(), scratch.path("tree/link").c_str()), 0);
  ASSERT_EQ(chmod(scratch.path("tree/d/d").c_str(), 0), 0);

  EXPECT_TRUE(remove_tree(scratch.path("tree")));
  EXPECT_FALSE(exists(scratch.path("tree")));
  EXPECT_TRUE(exists(kept));
}

TEST(Files, TakesPathsApart) {
  EXPECT_EQ(parent_of("/a/b/"), "/a");
  EXPECT_EQ(parent_of("/a"), "/");
  EXPECT_EQ(parent_of("a"), ".");
  EXPECT_EQ(base_name("/a/b"), "b");
  EXPECT_EQ(resolve_path("/", "a"), "/a");
  EXPECT_EQ(resolve_path("/a", "/b"), "/b");
}

}  // namespace
}  // namespace bulkhead
