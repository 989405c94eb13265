// gres.conf and plugstack.conf.
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "config/draft.h"
#include "config/plugstack.h"
#include "scratch_directory.h"

namespace bulkhead {
namespace {

using Texts = std::vector<std::string>;

class DeviceConfig : public testing::Test {
 protected:
  // Without the folder's path.
  std::string gres_error(std::string_view text) {
    draft = {};
    const Result<> read = read_gres_conf(draft, folder.write("gres.conf", text));
    return read ? "none" : read.error().message.substr(folder.path("").size());
  }

  Texts unsupported() const {
    Texts found;
    for (const KeyUse& use : draft.keys) {
      if (use.support == KeySupport::kUnsupported) found.push_back(use.key + ": " + use.reason);
    }
    return found;
  }

  ScratchDirectory folder;
  Draft draft;
};

TEST_F(DeviceConfig, LinesGiveFilesAndCounts) {
  ASSERT_EQ(
      gres_error("AutoDetect=nvml\n"
                 "NodeName=g[1-2] Name=gpu Type=big File=/dev/nvidia[0-1,3] Cores=0-7\n"
                 "Name=gpu MultipleFiles=/dev/dri/card0,/dev/dri/renderD128 Flags=amd_gpu_env\n"
                 "Name=scratch Count=2K Flags=CountOnly\n"),
      "none");
  const std::vector<GresLine>& lines = draft.cluster.devices.lines;
  ASSERT_EQ(lines.size(), 4U);
  EXPECT_TRUE(lines[0].detects && lines[0].name.empty());
  EXPECT_EQ(lines[1].files, (Texts{"/dev/nvidia0", "/dev/nvidia1", "/dev/nvidia3"}));
  EXPECT_TRUE(lines[1].nodes == "g[1-2]" && lines[1].type == "big" && lines[1].count == 3);
  EXPECT_TRUE(lines[2].files.size() == 2 && lines[2].count == 1);
  EXPECT_EQ(lines[2].variables, Texts{"ROCR_VISIBLE_DEVICES"});
  EXPECT_EQ(lines[3].count, 2048U);
  EXPECT_EQ(lines[1].cores.size(), 8U);
  EXPECT_EQ(unsupported(), Texts{});
}

TEST_F(DeviceConfig, ErrorsNameThePlaceAndTheCause) {
  const std::pair<const char*, const char*> cases[] = {
      {"\nName=gpu Fle=/dev/a", "gres.conf:2: unknown key Fle; did you mean File?"},
      {"File=/dev/a", "gres.conf:1: the line needs a Name"},
      {"Name=gpu File=nvidia0", "gres.conf:1: File=nvidia0: nvidia0 is not an absolute path"},
      {"Name=gpu File=/dev/a[0-1] Count=3", "gres.conf:1: Count=3 does not agree"},
      {"Name=gpu File=/dev/a[0-9999]", "gres.conf:1: File=/dev/a[0-9999]: expected 1 to 1024"},
      {"Name=gpu File=/dev/a,/dev/a", "gres.conf:1: File=/dev/a,/dev/a: a file is named twice"},
      {"Name=gpu Count=many", "gres.conf:1: Count=many: expected a whole number"},
      {"AutoDetect=yes", "gres.conf:1: AutoDetect=yes: expected nvml"},
  };
  for (const auto& [text, start] : cases)
    EXPECT_EQ(gres_error(text).substr(0, std::string_view(start).size()), start);
}

TEST_F(DeviceConfig, AnyTextIsReadOrHasAPlace) {
  EXPECT_TRUE(rc::check([&] {
    std::string text;
    for (int count = *rc::gen::inRange(1, 12); count > 0; --count) {
      text += *rc::gen::element("Name=", "gpu", " File=", " Count=", " NodeName=", " Flags=", "/a",
                                "[1-2]", "[", "2", ",", "\n", " ", "required ", "include ", "*");
    }
    const std::string error = gres_error(text);
    RC_ASSERT(error == "none" || error.starts_with("gres.conf:"));
    RC_ASSERT(read_plugstack(draft, folder.path("gres.conf")).has_value());
  }));
}

TEST_F(DeviceConfig, PluginsAreListedThroughIncludes) {
  folder.write("a.plugin", "required /usr/lib/spank_pyxis.so mode=x # containers\n");
  folder.write("b.plugin", "optional bulkhead_spank.so\ninclude plugstack.conf\n");
  const std::string path = folder.write(
      "plugstack.conf", "# site\noptional x11.so\r\ninclude *.plugin\ninclude none/*\nstray\n");
  ASSERT_TRUE(read_plugstack(draft, path));
  EXPECT_EQ(unsupported(),
            (Texts{"x11.so: an optional SPANK plugin, which is not loaded",
                   "spank_pyxis.so: a required SPANK plugin, which is not loaded",
                   "PlugStackConfig: not all SPANK plugins can be listed: expected required, "
                   "optional or include, and a path"}));
  EXPECT_EQ(draft.keys[1].place, folder.path("a.plugin:1"));
}

}  // namespace
}  // namespace bulkhead
