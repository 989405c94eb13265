#include "config/plugstack.h"

#include <glob.h>

#include "base/files.h"
#include "base/text.h"
#include "config/lines.h"
#include "config/values.h"
#include "model/lists.h"

namespace bulkhead {
namespace {

std::vector<std::string> files_matching(const std::string& pattern) {
  glob_t found{};
  std::vector<std::string> paths;
  if (glob(pattern.c_str(), 0, nullptr, &found) == 0)
    paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

class PluginLister {
 public:
  explicit PluginLister(Draft& draft) : draft_(draft) {}

  void read(const std::string& path, const std::string& named_at, int depth) {
    if (holds(seen_, path)) return;
    if (depth > kDeepestInclude || std::ssize(seen_) > kMostIncludes)
      return note_gap(named_at, "there are too many includes");
    seen_.push_back(path);
    const auto raw = read_file(path);
    if (!raw) return note_gap(named_at, raw.error().message);
    draft_.files.push_back(path);
    const std::string text = clean_line_ends(*raw);
    size_t number = 0;
    for (const std::string_view line : split(text, '\n')) {
      const std::string place = format("{}:{}", path, ++number);
      const auto words = split_words(line.substr(0, line.find('#')));
      if (words.empty()) continue;
      if (words.size() < 2 || !is_one_of(words[0], "required optional include")) {
        note_gap(place, "expected required, optional or include, and a path");
      } else if (is_one_of(words[0], "include")) {
        for (const std::string& file : files_matching(resolve_path(parent_of(path), words[1])))
          read(file, place, depth + 1);
      } else {
        note_plugin(base_name(words[1]), is_one_of(words[0], "required"), place);
      }
    }
  }

 private:
  void note_plugin(std::string_view name, bool is_required, const std::string& place) {
    KeyUse use{std::string(name), place, KeySupport::kUnsupported,
               format("{} SPANK plugin, which is not loaded",
                      is_required ? "a required" : "an optional")};
    if (name == "bulkhead_spank.so") {
      use.support = KeySupport::kNotNeeded;
      use.reason = "every job has a compartment";
    }
    record_key_use(draft_, std::move(use));
  }

  void note_gap(const std::string& place, std::string_view why) {
    record_key_use(draft_, {"PlugStackConfig", place, KeySupport::kUnsupported,
                            format("not all SPANK plugins can be listed: {}", why)});
  }

  Draft& draft_;
  std::vector<std::string> seen_;
};

}  // namespace

Result<> read_plugstack(Draft& draft, const std::string& path) {
  if (exists(path)) PluginLister(draft).read(path, path + ":1", 0);
  return {};
}

}  // namespace bulkhead
