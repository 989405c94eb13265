#include "wire/memory_binding.h"

#include "base/text.h"
#include "wire/cpu_binding.h"

namespace bulkhead::inline wire {
namespace {

bool takes_list(MemoryFrom source) {
  return source == MemoryFrom::kMap || source == MemoryFrom::kMask;
}

}  // namespace

Result<MemoryBinding> parse_memory_binding(std::string_view text) {
  MemoryBinding binding;
  for (const std::string_view part : split(text, ',')) {
    const size_t colon = part.find_first_of(":=");
    const std::string word = to_lower(part);
    const auto source = find_binding_word<MemoryFrom>(part.substr(0, colon));
    if (read_voice(word, binding.verbose)) continue;
    if (word == "p" || word == "prefer") {
      binding.prefers = true;
    } else if (word == "sort" || word == "nosort") {
      binding.sorts = word == "sort";
    } else if (source && (takes_list(*source) || colon == part.npos)) {
      binding.source = *source;
      binding.list = colon == part.npos ? "" : part.substr(colon + 1);
    } else if (takes_list(binding.source)) {
      binding.list.append(",").append(part);
    } else {
      return fail("no binding is called \"{}\"", part);
    }
  }
  if (!takes_list(binding.source)) return binding;
  BH_LET(binding.sets, parse_binding_list(binding.list, binding.source == MemoryFrom::kMask));
  return binding;
}

std::vector<std::string> memory_binding_variables(const MemoryBinding& binding, bool for_task) {
  const char* voice = binding.verbose ? "verbose" : "quiet";
  const std::string_view type = word_for(binding.source);
  std::vector<std::string> words;
  if (for_task || binding.verbose) words.emplace_back(voice);
  if (binding.prefers) words.emplace_back("prefer");
  if (binding.sorts && !for_task) words.emplace_back("sort");
  if (!type.empty()) words.push_back(std::string(type) + binding.list);
  std::vector<std::string> variables = {
      "SLURM_MEM_BIND=" + (words.empty() ? voice : join(words, ",")),
      format("SLURM_MEM_BIND_VERBOSE={}", voice)};
  if (binding.sorts) variables.emplace_back("SLURM_MEM_BIND_SORT=sort");
  if (!for_task) return variables;
  if (binding.prefers) variables.emplace_back("SLURM_MEM_BIND_PREFER=prefer");
  variables.push_back(format("SLURM_MEM_BIND_TYPE={}", type));
  variables.push_back("SLURM_MEM_BIND_LIST=" + binding.list);
  return variables;
}

}  // namespace bulkhead::inline wire
