#include "tools/import/guarded_lines.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <string>
#include <vector>

#include "base/text.h"

namespace bulkhead::tools {
namespace {

RC_GTEST_PROP(GuardedLines, NoNameMakesASecondRecord, ()) {
  std::string name = *rc::gen::container<std::string>(rc::gen::element('\n', '|', '7', ' '));
  GuardedLines lines;
  RC_ASSERT(lines.take("JobID|k3|JobName|k3|State") == "JobID|JobName|State");
  const std::string text = "1|k3|" + name + "|k3|FAILED";
  std::vector<std::string> records;
  for (const std::string_view line : split(text, '\n')) {
    if (const auto record = lines.take(line)) records.push_back(*record);
  }
  std::replace(name.begin(), name.end(), '\n', ' ');
  RC_ASSERT(records == std::vector{"1|" + name + "|FAILED"});
  RC_ASSERT(!lines.is_within_record());
}

}  // namespace
}  // namespace bulkhead::tools
