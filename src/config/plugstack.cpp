#include "config/plugstack.h"

#include "base/files.h"
#include "base/text.h"
#include "config/draft.h"
#include "config/lines.h"
#include "config/values.h"
#include "model/lists.h"

namespace bulkhead::inline config {
namespace {

void add_plugins(Plugstack& stack, const std::string& path, const std::string& named_at,
                 int depth) {
  if (holds(stack.files, path)) return;
  Result<std::string> raw = fail("there are too many includes");
  if (depth <= kDeepestInclude && std::ssize(stack.files) <= kMostIncludes) raw = read_file(path);
  if (!raw) return stack.gaps.push_back({named_at, raw.error().message});
  stack.files.push_back(path);
  const std::string text = clean_line_ends(*raw);
  size_t number = 0;
  for (const std::string_view line : split(text, '\n')) {
    const std::string place = format("{}:{}", path, ++number);
    const auto words = split_words(line.substr(0, line.find('#')));
    if (words.empty()) continue;
    if (words.size() < 2 || !is_one_of(words[0], "required optional include")) {
      stack.gaps.emplace_back(place, "expected required, optional or include, and a path");
    } else if (is_one_of(words[0], "include")) {
      for (const std::string& file : files_matching(resolve_path(parent_of(path), words[1])))
        add_plugins(stack, file, place, depth + 1);
    } else {
      stack.plugins.push_back({place,
                               is_one_of(words[0], "required"),
                               std::string(words[1]),
                               {words.begin() + 2, words.end()}});
    }
  }
}

}  // namespace

Plugstack list_spank_plugins(const std::string& path) {
  Plugstack stack;
  if (exists(path)) add_plugins(stack, path, path + ":1", 0);
  return stack;
}

Result<> read_plugstack(Draft& draft, const std::string& path) {
  const Plugstack stack = list_spank_plugins(path);
  for (const SpankPlugin& plugin : stack.plugins) {
    KeyUse use{std::string(base_name(plugin.path)), plugin.place, KeySupport::kUnsupported,
               format("{} SPANK plugin, which is not loaded",
                      plugin.is_required ? "a required" : "an optional")};
    if (use.key == "bulkhead_spank.so") {
      use.support = KeySupport::kNotNeeded;
      use.reason = "every job has a compartment";
    }
    record_key_use(draft, std::move(use));
  }
  for (const auto& [place, why] : stack.gaps) {
    record_key_use(draft, {"PlugStackConfig", place, KeySupport::kUnsupported,
                           format("not all SPANK plugins can be listed: {}", why)});
  }
  return {};
}

}  // namespace bulkhead::inline config
