#include "node/ledger/slab.h"

#include <unistd.h>

#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "base/units.h"

namespace bulkhead::node::inline ledger {
namespace {

bool is_reclaimable(const std::string& name) {
  static std::map<std::string, bool> known;  // a cache never changes its kind
  const auto [entry, is_new] = known.try_emplace(name);
  if (!is_new) return entry->second;
  const auto flag = read_file(format("/sys/kernel/slab/{}/reclaim_account", name));
  // Only the SLUB allocator tells. These names cover most of the rest.
  return entry->second = flag ? flag->starts_with('1')
                              : name == "dentry" || name == "buffer_head" ||
                                    name == "radix_tree_node" ||
                                    name.find("inode") != std::string::npos ||
                                    name.find("-rcl-") != std::string::npos;
}

}  // namespace

int64_t least_loss_on(uint64_t total_bytes) {
  return static_cast<int64_t>(std::max(16 * kMebibyte, total_bytes / 200));
}

CacheSizes read_unreclaimable_caches() {
  constexpr size_t kPagesPerSlab = 5;
  constexpr size_t kSlabs = 14;
  CacheSizes sizes;
  const std::string table = read_file("/proc/slabinfo").value_or("");
  for (const std::string_view line : split(table, '\n')) {
    const auto fields = split_words(line);
    if (fields.size() <= kSlabs) continue;
    const int64_t pages = parse_number<int64_t>(fields[kPagesPerSlab]).value_or(0) *
                          parse_number<int64_t>(fields[kSlabs]).value_or(0);
    const std::string name(fields[0]);
    if (pages > 0 && !is_reclaimable(name)) sizes[name] += pages * getpagesize();
  }
  return sizes;
}

}  // namespace bulkhead::node::inline ledger
