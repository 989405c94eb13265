#include "wire/cpu_binding.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"

namespace bulkhead::inline wire {
namespace {

constexpr size_t kMostListEntries = 65536;
constexpr size_t kMostListedCpus = size_t{1} << 20;

using Cpus = std::vector<uint32_t>;

// Takes "core" for "cores", "no" for "none", and "mapcpu" for "map_cpu".
std::optional<BindTo> find_target(std::string_view typed) {
  const auto bare = [](std::string_view name) {
    std::string text = to_lower(name);
    std::erase_if(text, [](char c) { return c == '_' || c == ':'; });
    if (text.ends_with('s')) text.pop_back();
    return text == "no" ? "none" : text;
  };
  for (const auto& [target, name] : kBindingWords) {
    if (bare(name) == bare(typed)) return target;
  }
  return std::nullopt;
}

std::optional<Cpus> parse_set(std::string_view text, bool is_mask) {
  const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
  if (is_hex) text.remove_prefix(2);
  if (!is_mask) {
    const auto one = parse_number<uint32_t>(text, is_hex ? 16 : 10);
    return one ? std::optional(Cpus{*one}) : std::nullopt;
  }
  Cpus set;
  for (uint32_t place = 0; place < text.size(); ++place) {
    const auto digit = parse_number<uint32_t>(text.substr(text.size() - 1 - place, 1), 16);
    if (!digit) return std::nullopt;
    for (uint32_t bit = 0; bit < 4; ++bit) {
      if ((*digit >> bit & 1) != 0) set.push_back(4 * place + bit);
    }
  }
  return set.empty() ? std::nullopt : std::optional(set);
}

Result<> read_list(CpuBinding& binding) {
  const bool is_mask = binding.target == BindTo::kCpuMask || binding.target == BindTo::kDomainMask;
  size_t listed = 0;
  for (const std::string_view entry : split(binding.list, ',')) {
    const size_t star = entry.find('*');
    const auto set = parse_set(entry.substr(0, star), is_mask);
    const auto repeats = star == entry.npos ? 1 : parse_number<uint32_t>(entry.substr(star + 1));
    if (!set || repeats.value_or(0) == 0)
      return fail("\"{}\" is not a {}", entry, is_mask ? "mask of at least one bit" : "number");
    listed += set->size() * *repeats;
    if (binding.sets.size() + *repeats > kMostListEntries || listed > kMostListedCpus)
      return fail("the list is too long: it may have {} entries", kMostListEntries);
    binding.sets.insert(binding.sets.end(), *repeats, *set);
  }
  if (binding.sets.empty()) return fail("{} needs a list", word_for(binding.target));
  return {};
}

// A thread or a core.
using Unit = std::vector<HostCpu>;

// The units in the order in which tasks take them, `each` at a time.
std::vector<Unit> order_units(const std::vector<Unit>& units, Dealing over_sockets, size_t each) {
  if (over_sockets == Dealing::kBlock) return units;
  const size_t turn = over_sockets == Dealing::kFullyCyclic ? 1 : each;
  std::map<uint32_t, size_t> taken;
  std::multimap<size_t, Unit> by_round;
  for (const Unit& unit : units) by_round.emplace(taken[unit.front().socket]++ / turn, unit);
  std::vector<Unit> ordered;
  for (const auto& [round, unit] : by_round) ordered.push_back(unit);
  return ordered;
}

std::vector<Unit> cores_of(const std::vector<HostCpu>& cpus, uint32_t threads_per_core) {
  std::map<std::pair<uint32_t, uint32_t>, Unit> cores;
  for (const HostCpu& cpu : cpus) {
    Unit& core = cores[{cpu.socket, cpu.core}];
    if (threads_per_core == 0 || core.size() < threads_per_core) core.push_back(cpu);
  }
  std::vector<Unit> units;
  for (const auto& [place, core] : cores) units.push_back(core);
  return units;
}

std::vector<Unit> threads_of(const std::vector<Unit>& cores, Dealing over_cores) {
  const bool spreads = over_cores == Dealing::kCyclic || over_cores == Dealing::kFullyCyclic;
  std::multimap<std::pair<uint32_t, size_t>, HostCpu> threads;
  for (const Unit& core : cores) {
    for (size_t i = 0; i < core.size(); ++i)
      threads.emplace(std::pair(core[i].socket, spreads ? i : 0), core[i]);
  }
  std::vector<Unit> units;
  for (const auto& [place, thread] : threads) units.push_back({thread});
  return units;
}

// The CPUs whose `key` is one of `wanted`.
Cpus select(const std::vector<Unit>& units, uint32_t HostCpu::*key,
            const std::set<uint32_t>& wanted) {
  Cpus chosen;
  for (const Unit& unit : units) {
    for (const HostCpu& cpu : unit) {
      if (wanted.contains(cpu.*key)) chosen.push_back(cpu.number);
    }
  }
  std::sort(chosen.begin(), chosen.end());
  return chosen;
}

bool lists_domains(BindTo target) {
  return target == BindTo::kDomainMap || target == BindTo::kDomainMask;
}

bool has_list(BindTo target) {
  return target == BindTo::kCpuMap || target == BindTo::kCpuMask || lists_domains(target);
}

uint32_t HostCpu::*key_of(BindTo target) {
  if (target == BindTo::kSockets) return &HostCpu::socket;
  const bool by_domain =
      target == BindTo::kDomains || target == BindTo::kDomainRank || lists_domains(target);
  return by_domain ? &HostCpu::domain : &HostCpu::number;
}

}  // namespace

Result<CpuBinding> parse_cpu_binding(std::string_view text) {
  CpuBinding binding;
  bool in_list = false;
  for (const std::string_view part : split(text, ',')) {
    const size_t colon = part.find_first_of(":=");
    const std::string word = to_lower(part);
    const auto target = find_target(part.substr(0, colon));
    if (word == "v" || word == "verbose" || word == "q" || word == "quiet") {
      binding.verbose = word[0] == 'v';
    } else if (target && (has_list(*target) || colon == part.npos)) {
      binding.target = *target;
      in_list = has_list(*target);
      binding.list = colon == part.npos ? "" : part.substr(colon + 1);
    } else if (in_list) {
      binding.list.append(",").append(part);
    } else {
      return fail("no binding is called \"{}\"", part);
    }
  }
  if (in_list) BH_TRY(read_list(binding));
  return binding;
}

std::string format_cpu_mask(const Cpus& cpus) {
  std::vector<uint8_t> digits(1);
  for (const uint32_t cpu : cpus) {
    if (digits.size() <= cpu / 4) digits.resize(cpu / 4 + 1);
    digits[cpu / 4] |= 1U << cpu % 4;
  }
  std::string text = "0x";
  for (auto digit = digits.rbegin(); digit != digits.rend(); ++digit)
    text += "0123456789abcdef"[*digit];
  return text;
}

Result<std::vector<Cpus>> bind_tasks(const CpuBinding& binding, std::vector<HostCpu> cpus,
                                     const TaskShape& shape) {
  std::ranges::sort(cpus, {}, &HostCpu::number);
  Cpus all;
  std::set<uint32_t> domains;
  for (const HostCpu& cpu : cpus) {
    all.push_back(cpu.number);
    domains.insert(cpu.domain);
  }
  if (is_unbound(binding.target) || cpus.empty()) return std::vector(shape.tasks, all);

  const bool by_thread = binding.target == BindTo::kThreads || binding.target == BindTo::kRank;
  std::vector<Unit> units = cores_of(cpus, binding.sets.empty() ? shape.threads_per_core : 0);
  if (by_thread) units = threads_of(units, shape.distribution.cores);
  const size_t wanted_cpus =
      binding.target == BindTo::kRank ? 1 : std::max(1U, shape.cpus_per_task);
  const size_t each = std::min(units.size(), (wanted_cpus - 1) / units.front().size() + 1);
  if (binding.target != BindTo::kRank) units = order_units(units, shape.distribution.sockets, each);

  const auto key = key_of(binding.target);
  std::vector<Cpus> bound;
  for (size_t task = 0; task < shape.tasks; ++task) {
    std::set<uint32_t> wanted;
    if (!binding.sets.empty()) {
      const Cpus& set = binding.sets[task % binding.sets.size()];
      wanted.insert(set.begin(), set.end());
    } else if (binding.target == BindTo::kDomainRank) {
      wanted.insert(*std::next(domains.begin(), static_cast<ptrdiff_t>(task % domains.size())));
    } else {
      for (size_t i = 0; i < each; ++i) {
        for (const HostCpu& cpu : units[(task * each + i) % units.size()]) wanted.insert(cpu.*key);
      }
    }
    if (bound.emplace_back(select(units, key, wanted)).empty()) {
      return fail("CPU binding outside of job step allocation, allocated CPUs are: {}",
                  format_cpu_mask(all));
    }
  }
  return bound;
}

}  // namespace bulkhead::inline wire
