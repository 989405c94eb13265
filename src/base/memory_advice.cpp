#include "base/memory_advice.h"

#include <string_view>

#include "base/format.h"

namespace bulkhead::inline base {
namespace {

constexpr std::string_view kBeforePeak = ", having used up to ";
constexpr std::string_view kOnOneNode = " on one of its nodes";

}  // namespace

std::string describe_peak(uint64_t bytes, bool is_one_of_several_nodes) {
  return format("{}{} of memory{}", kBeforePeak, describe_bytes(bytes),
                is_one_of_several_nodes ? kOnOneNode : "");
}

void restate_peak(std::string& sentence, std::optional<uint64_t> sum,
                  std::optional<uint64_t> most) {
  if (!sum || !most) return;
  const size_t begin = sentence.find(kBeforePeak);
  const size_t end = sentence.find(kOnOneNode, begin);
  if (end == std::string::npos) return;
  sentence.replace(
      begin, end + kOnOneNode.size() - begin,
      format("{} in all, and {} on one node", describe_peak(*sum, false), describe_bytes(*most)));
}

}  // namespace bulkhead::inline base
