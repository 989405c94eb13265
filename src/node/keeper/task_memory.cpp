#include "node/keeper/task_memory.h"

#include <linux/mempolicy.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstring>
#include <optional>

#include "model/lists.h"
#include "node/contain/host.h"
#include "wire/cpu_binding.h"

namespace bulkhead::node::inline keeper {
namespace {

constexpr uint32_t kMostDomains = 1024;  // of any kernel
constexpr uint32_t kDomainsInAWord = sizeof(unsigned long) * CHAR_BIT;

using Domains = std::vector<uint32_t>;
// The kernel takes one bit fewer than it is told of.
using DomainMask = std::array<unsigned long, kMostDomains / kDomainsInAWord + 1>;

// Nothing if the kernel has no NUMA, or a container forbids the call.
std::optional<Domains> usable_domains() {
  DomainMask mask{};
  if (syscall(SYS_get_mempolicy, nullptr, mask.data(), kMostDomains + 1UL, nullptr,
              static_cast<unsigned long>(MPOL_F_MEMS_ALLOWED)) != 0)
    return std::nullopt;
  Domains domains;
  for (uint32_t domain = 0; domain < kMostDomains; ++domain) {
    if ((mask[domain / kDomainsInAWord] >> domain % kDomainsInAWord & 1) != 0)
      domains.push_back(domain);
  }
  return domains;
}

Result<> set_policy(int mode, const Domains& domains) {
  DomainMask mask{};
  for (const uint32_t domain : domains)
    mask[domain / kDomainsInAWord] |= 1UL << domain % kDomainsInAWord;
  if (syscall(SYS_set_mempolicy, mode, mask.data(), kMostDomains + 1UL) == 0) return {};
  return fail_errno("cannot bind the task's memory");
}

Result<Domains> choose_domains(const MemoryBinding& binding, const std::vector<HostCpu>& threads,
                               uint32_t local_task, const Domains& usable) {
  if (binding.source == MemoryFrom::kRank) return Domains{usable[local_task % usable.size()]};
  Domains domains;
  if (binding.source == MemoryFrom::kLocal) {
    const std::vector<uint32_t> cpus = allowed_cpus();
    for (const HostCpu& thread : threads) {
      if (holds(cpus, thread.number) && holds(usable, thread.domain))
        domains.push_back(thread.domain);
    }
    sort_without_repeats(domains);
    // Some NUMA nodes have CPUs and no memory.
    return domains.empty() ? usable : domains;
  }
  domains = binding.sets[local_task % binding.sets.size()];
  for (const uint32_t domain : domains) {
    if (holds(usable, domain)) continue;
    const std::string_view type = word_for(binding.source);
    return fail("NUMA node {} does not exist; cannot bind local task {} to it (--mem-bind={})",
                domain, local_task, type.substr(0, type.size() - 1));
  }
  return domains;
}

const char* kind_of(MemoryFrom source) {
  switch (source) {
    case MemoryFrom::kDefault:
      return "NULL";
    case MemoryFrom::kNone:
      return "NONE";
    case MemoryFrom::kLocal:
      return "LOC";
    case MemoryFrom::kRank:
      return "RANK";
    case MemoryFrom::kMap:
      return "MAP";
    case MemoryFrom::kMask:
      return "MASK";
  }
  return "";
}

}  // namespace

Result<std::string> bind_memory(const MemoryBinding& binding, const std::vector<HostCpu>& threads,
                                uint32_t local_task, const std::string& task) {
  if (!binding.binds() && !binding.verbose) return "";
  std::optional<Domains> domains = usable_domains();
  if (!domains || domains->empty())
    return format("mem-bind - {}: no effect, as the kernel refuses: {}\n", task, strerror(errno));
  if (binding.binds()) {
    BH_LET(domains, choose_domains(binding, threads, local_task, *domains));
    if (binding.prefers) domains->resize(1);
    BH_TRY(set_policy(binding.prefers ? MPOL_PREFERRED : MPOL_BIND, *domains));
  }
  if (!binding.verbose) return "";
  return format("mem-bind{}{} - {}: mask {}{}\n", binding.prefers ? " PREFER " : "=",
                kind_of(binding.source), task, format_cpu_mask(*domains),
                binding.binds() ? " set" : "");
}

}  // namespace bulkhead::node::inline keeper
