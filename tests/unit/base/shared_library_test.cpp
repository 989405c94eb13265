#include "base/shared_library.h"

#include <gtest/gtest.h>

namespace bulkhead {
namespace {

TEST(SharedLibrary, BindsWhatIsThereAndNamesWhatIsNot) {
  const Result<SharedLibrary> library = SharedLibrary::load("libm.so.6");
  ASSERT_TRUE(library);
  double (*round_down)(double) = nullptr;
  ASSERT_TRUE(library->bind("floor", round_down));
  EXPECT_EQ(round_down(2.5), 2.0);
  EXPECT_EQ(library->bind("cellar", round_down).error().message, "libm.so.6 has no cellar");
}

TEST(SharedLibrary, NamesAMissingLibrary) {
  const Result<SharedLibrary> library = SharedLibrary::load("libabsent.so.1");
  ASSERT_FALSE(library);
  EXPECT_TRUE(library.error().message.starts_with("libabsent.so.1: "));
}

}  // namespace
}  // namespace bulkhead
