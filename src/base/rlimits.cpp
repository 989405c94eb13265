#include "base/rlimits.h"

#include <sys/resource.h>

#include <algorithm>

#include "base/text.h"

namespace bulkhead::inline base {
namespace {

struct NamedLimit {
  std::string_view name;
  uint32_t resource;
};

constexpr NamedLimit kLimits[] = {
    {"AS", RLIMIT_AS},         {"CORE", RLIMIT_CORE},   {"CPU", RLIMIT_CPU},
    {"DATA", RLIMIT_DATA},     {"FSIZE", RLIMIT_FSIZE}, {"MEMLOCK", RLIMIT_MEMLOCK},
    {"NOFILE", RLIMIT_NOFILE}, {"NPROC", RLIMIT_NPROC}, {"RSS", RLIMIT_RSS},
    {"STACK", RLIMIT_STACK},
};

}  // namespace

std::vector<uint32_t> all_rlimits() { return rlimits_other_than({}); }

std::vector<uint32_t> rlimits_other_than(const std::vector<uint32_t>& resources) {
  std::vector<uint32_t> others;
  for (const NamedLimit& limit : kLimits) {
    if (std::ranges::count(resources, limit.resource) == 0) others.push_back(limit.resource);
  }
  return others;
}

Result<std::vector<uint32_t>> parse_rlimits(std::string_view text) {
  if (equals_ignoring_case(text, "ALL")) return all_rlimits();
  std::vector<uint32_t> resources;
  if (equals_ignoring_case(text, "NONE")) return resources;
  for (const std::string_view typed : split(text, ',')) {
    std::string name = to_upper(trim(typed));
    if (name.starts_with("RLIMIT_")) name.erase(0, name.find('_') + 1);
    const auto* known = std::ranges::find(kLimits, name, &NamedLimit::name);
    if (known == std::end(kLimits)) return fail("no resource limit is called \"{}\"", typed);
    resources.push_back(known->resource);
  }
  return resources;
}

std::string format_rlimits(const std::vector<uint32_t>& resources) {
  std::vector<std::string> names;
  for (const NamedLimit& limit : kLimits) {
    if (std::ranges::count(resources, limit.resource) != 0) names.emplace_back(limit.name);
  }
  if (names.empty()) return "NONE";
  return names.size() == std::size(kLimits) ? "ALL" : join(names, ",");
}

void allow_many_descriptors() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

}  // namespace bulkhead::inline base
