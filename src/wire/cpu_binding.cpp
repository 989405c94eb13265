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

// A thread, a core or a socket.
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

std::vector<Unit> sockets_of(const std::vector<HostCpu>& cpus) {
  std::map<uint32_t, Unit> sockets;
  for (const HostCpu& cpu : cpus) sockets[cpu.socket].push_back(cpu);
  std::vector<Unit> units;
  for (const auto& [number, socket] : sockets) units.push_back(socket);
  return units;
}

// The units of which the step has one for each CPU of each task. Empty if there are none.
std::vector<Unit> matching_units(const std::vector<HostCpu>& cpus, const TaskShape& shape) {
  const size_t wanted = size_t{shape.tasks} * std::max(1U, shape.cpus_per_task);
  std::vector<Unit> cores = cores_of(cpus, 0);
  if (wanted == cpus.size()) return threads_of(cores, shape.distribution.cores);
  if (wanted == cores.size()) return cores;
  if (wanted * shape.cpus_per_socket != cpus.size()) return {};
  std::vector<Unit> sockets = sockets_of(cpus);
  return wanted == sockets.size() ? sockets : std::vector<Unit>();
}

}  // namespace

bool spells_binding(std::string_view typed, std::string_view name) {
  const auto bare = [](std::string_view word) {
    std::string text = to_lower(word);
    std::erase_if(text, [](char c) { return c == '_' || c == ':'; });
    if (text.ends_with('s')) text.pop_back();
    return text == "no" ? "none" : text;
  };
  return bare(typed) == bare(name);
}

bool read_voice(std::string_view word, bool& verbose) {
  if (word != "v" && word != "verbose" && word != "q" && word != "quiet") return false;
  verbose = word[0] == 'v';
  return true;
}

Result<std::vector<Cpus>> parse_binding_list(std::string_view list, bool are_masks) {
  std::vector<Cpus> sets;
  size_t listed = 0;
  for (const std::string_view entry : split(list, ',')) {
    const size_t star = entry.find('*');
    const auto set = parse_set(entry.substr(0, star), are_masks);
    const auto repeats = star == entry.npos ? 1 : parse_number<uint32_t>(entry.substr(star + 1));
    if (!set || repeats.value_or(0) == 0)
      return fail("\"{}\" is not a {}", entry, are_masks ? "mask of at least one bit" : "number");
    listed += set->size() * *repeats;
    if (sets.size() + *repeats > kMostListEntries || listed > kMostListedCpus)
      return fail("the list is too long: it may have {} entries", kMostListEntries);
    sets.insert(sets.end(), *repeats, *set);
  }
  if (sets.empty()) return fail("a {} needs a list", are_masks ? "mask" : "map");
  return sets;
}

std::optional<bool> fills_sockets(const Distribution& distribution) {
  if (distribution.nodes == Dealing::kPlane) return true;
  if (distribution.sockets == Dealing::kDefault) return std::nullopt;
  return distribution.sockets == Dealing::kBlock;
}

Result<CpuBinding> parse_cpu_binding(std::string_view text) {
  CpuBinding binding;
  bool in_list = false;
  for (const std::string_view part : split(text, ',')) {
    const size_t colon = part.find_first_of(":=");
    const std::string word = to_lower(part);
    const auto target = find_binding_word<BindTo>(part.substr(0, colon));
    if (read_voice(word, binding.verbose)) continue;
    if (word == "rank") {
      binding.named_rank = true;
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
  if (!in_list) return binding;
  const bool is_mask = binding.target == BindTo::kCpuMask || binding.target == BindTo::kDomainMask;
  BH_LET(binding.sets, parse_binding_list(binding.list, is_mask));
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

std::string format_wide_mask(const Cpus& cpus, uint32_t node_cpus) {
  return format("0x{:0>{}}", to_upper(format_cpu_mask(cpus).substr(2)), (node_cpus + 3) / 4);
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
  BindTo target = binding.target;
  std::vector<Unit> units;
  size_t each = std::max(1U, shape.cpus_per_task);
  if (target == BindTo::kDefault) units = matching_units(cpus, shape);
  if (units.empty()) {
    if (target == BindTo::kDefault) target = shape.fallback;
    if (is_unbound(target) || cpus.empty()) return std::vector(shape.tasks, all);
    units = cores_of(cpus, binding.sets.empty() ? shape.threads_per_core : 0);
    if (target == BindTo::kThreads) units = threads_of(units, shape.distribution.cores);
    each = std::min(units.size(), (each - 1) / units.front().size() + 1);
    // A count of threads decides how many cores a task gets, not which of their threads.
    if (target != BindTo::kThreads) units = cores_of(cpus, 0);
  }
  units = order_units(units, shape.distribution.sockets, each);

  const auto key = key_of(target);
  std::vector<Cpus> bound;
  for (size_t task = 0; task < shape.tasks; ++task) {
    std::set<uint32_t> wanted;
    if (!binding.sets.empty()) {
      const Cpus& set = binding.sets[task % binding.sets.size()];
      wanted.insert(set.begin(), set.end());
    } else if (target == BindTo::kDomainRank) {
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
