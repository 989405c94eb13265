#include "node/contain/cgroup_limits.h"

#include <fcntl.h>
#include <linux/bpf.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "base/files.h"
#include "base/text.h"
#include "node/contain/cgroup_readings.h"
#include "node/contain/host.h"

namespace bulkhead::node::inline contain {
namespace {

constexpr uint64_t kCpuPeriodUs = 100'000;  // the kernel's default

struct DeviceNumber {
  bool is_block;
  uint32_t major_number;
  uint32_t minor_number;

  char letter() const { return is_block ? 'b' : 'c'; }
};

// A file that is not there cannot be opened either.
std::vector<DeviceNumber> device_numbers_of(const std::vector<std::string>& files) {
  std::vector<DeviceNumber> devices;
  for (const std::string& file : files) {
    struct stat status {};
    if (stat(file.c_str(), &status) == 0 && (S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode)))
      devices.push_back({S_ISBLK(status.st_mode), major(status.st_rdev), minor(status.st_rdev)});
  }
  return devices;
}

// Below a cgroup that lists what is allowed, as in a container, the kernel takes a denial and
// ignores it if a wildcard covers the device.
bool is_still_listed(std::string_view list, const DeviceNumber& device) {
  for (const std::string_view line : split(list, '\n')) {
    const auto words = split_words(line);
    if (words.size() != 3 || words[0][0] != device.letter() || words[2] == "m") continue;
    const auto numbers = split(words[1], ':');
    const auto covers = [&](size_t i, uint32_t number) {
      return numbers[i] == "*" || parse_number<uint32_t>(numbers[i]) == number;
    };
    if (numbers.size() == 2 && covers(0, device.major_number) && covers(1, device.minor_number))
      return true;
  }
  return false;
}

Result<> deny_by_rules(const std::string& directory, const std::vector<DeviceNumber>& devices) {
  // With nothing to deny, this finds out whether it could be done for a step.
  if (devices.empty()) return write_kernel_file(directory + "/devices.deny", "b 0:0 m");
  for (const DeviceNumber& device : devices) {
    BH_TRY(write_kernel_file(
        directory + "/devices.deny",
        format("{} {}:{} rwm", device.letter(), device.major_number, device.minor_number)));
  }
  BH_LET(const std::string list, read_file(directory + "/devices.list"));
  for (const DeviceNumber& device : devices) {
    if (is_still_listed(list, device))
      return fail("a cgroup above allows all devices of number {}", device.major_number);
  }
  return {};
}

bpf_insn instruction(uint8_t code, uint8_t target, uint8_t source, int16_t offset, uint32_t value) {
  return {code, target, source, offset, static_cast<int32_t>(value)};
}

// Written out, since a keeper links no library but glibc. It returns 0 to refuse.
std::vector<bpf_insn> denying_program(const std::vector<DeviceNumber>& devices) {
  const auto load = [](uint8_t target, size_t offset) {
    return instruction(BPF_LDX | BPF_MEM | BPF_W, target, BPF_REG_1, static_cast<int16_t>(offset),
                       0);
  };
  const auto skip_unless = [](uint8_t held, uint32_t value, int16_t count) {
    return instruction(BPF_JMP | BPF_JNE | BPF_K, held, 0, count, value);
  };
  const auto answer = [](uint32_t value) {
    return instruction(BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0, 0, 0, value);
  };
  const bpf_insn leave = instruction(BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
  std::vector<bpf_insn> program = {
      load(BPF_REG_2, offsetof(bpf_cgroup_dev_ctx, access_type)),
      // The upper half is the kind of access.
      instruction(BPF_ALU64 | BPF_AND | BPF_K, BPF_REG_2, 0, 0, 0xFFFF),
      load(BPF_REG_3, offsetof(bpf_cgroup_dev_ctx, major)),
      load(BPF_REG_4, offsetof(bpf_cgroup_dev_ctx, minor))};
  for (const DeviceNumber& device : devices) {
    const uint32_t type = device.is_block ? BPF_DEVCG_DEV_BLOCK : BPF_DEVCG_DEV_CHAR;
    program.insert(program.end(),
                   {skip_unless(BPF_REG_2, type, 4), skip_unless(BPF_REG_3, device.major_number, 3),
                    skip_unless(BPF_REG_4, device.minor_number, 2), answer(0), leave});
  }
  program.insert(program.end(), {answer(1), leave});
  return program;
}

// The program goes with the cgroup. Those above it, and any below, have their say too.
Result<> deny_by_program(const std::string& directory, const std::vector<DeviceNumber>& devices) {
  const std::vector<bpf_insn> code = denying_program(devices);
  bpf_attr request;
  std::memset(&request, 0, sizeof request);
  request.prog_type = BPF_PROG_TYPE_CGROUP_DEVICE;
  request.insn_cnt = code.size();
  request.insns = reinterpret_cast<uintptr_t>(code.data());
  request.license = reinterpret_cast<uintptr_t>("Apache-2.0");
  const Fd program(static_cast<int>(syscall(SYS_bpf, BPF_PROG_LOAD, &request, sizeof request)));
  if (!program) return fail_errno("cannot load a BPF program");
  BH_LET(const Fd cgroup, open_file(directory, O_RDONLY | O_DIRECTORY));
  std::memset(&request, 0, sizeof request);
  request.target_fd = cgroup.get();
  request.attach_bpf_fd = program.get();
  request.attach_type = BPF_CGROUP_DEVICE;
  request.attach_flags = BPF_F_ALLOW_MULTI;
  if (syscall(SYS_bpf, BPF_PROG_ATTACH, &request, sizeof request) == 0) return {};
  return fail_errno("cannot attach a BPF program to {}", directory);
}

}  // namespace

Result<> limit_memory(const Cgroup& cgroup, uint64_t memory, std::optional<uint64_t> swap) {
  BH_TRY(cgroup.write(kMemory, "memory.limit_in_bytes", "memory.max", std::to_string(memory)));
  if (!swap) return {};
  const bool is_v1 = cgroup.version() == CgroupVersion::kV1;
  auto written = cgroup.write(kMemory, "memory.memsw.limit_in_bytes", "memory.swap.max",
                              std::to_string(is_v1 ? memory + *swap : *swap));
  if (written || written.error().system_code != ENOENT) return written;
  // The kernel does not account swap. v1 can still keep the cgroup out of it.
  if (is_v1 && *swap == 0) return cgroup.write(kMemory, "memory.swappiness", "", "0");
  return {};
}

void protect_memory(const Cgroup& cgroup, uint64_t bytes) {
  if (cgroup.version() != CgroupVersion::kV2 || !cgroup.has(kMemory)) return;
  (void)cgroup.write(kMemory, "", "memory.min", std::to_string(bytes));
}

Result<> limit_processes(const Cgroup& cgroup, uint64_t count) {
  return cgroup.write(kPids, "pids.max", "pids.max", std::to_string(count));
}

Result<> limit_cpu_time(const Cgroup& cgroup, uint32_t cpus) {
  return cgroup.write(kCpuQuota, "cpu.cfs_quota_us", "cpu.max",
                      std::to_string(cpus * kCpuPeriodUs));
}

Result<> limit_cpus(const Cgroup& cgroup, const std::vector<uint32_t>& cpus) {
  return cgroup.write(kCpuSet, "cpuset.cpus", "cpuset.cpus", with_commas(cpus));
}

bool reset_meters(const Cgroup& cgroup) {
  return cgroup.version() == CgroupVersion::kV1 &&
         cgroup.write(kMemory, "memory.max_usage_in_bytes", "", "0") &&
         (!cgroup.has(kCpuTime) || cgroup.write(kCpuTime, "cpuacct.usage", "", "0"));
}

void reclaim(const Cgroup& cgroup, uint64_t bytes) {
  if (!cgroup.has(kMemory)) return;
  // Falling short is an error to the kernel, and expected here.
  (void)cgroup.write(kMemory, "memory.force_empty", "memory.reclaim", std::to_string(bytes));
}

Result<> deny_devices(const Cgroup& cgroup, const std::vector<std::string>& files) {
  const std::vector<std::string> paths = cgroup.only(kDevices).paths();
  if (paths.empty()) return fail("no cgroup for devices can be made here");
  const auto deny = cgroup.version() == CgroupVersion::kV2 ? deny_by_program : deny_by_rules;
  return deny(paths.front(), device_numbers_of(files));
}

uint64_t cache_of_dead_cgroups(const Cgroup& jobs) {
  uint64_t bytes = memory_usage(jobs).value_or(0);
  for (const std::string& name : jobs.child_names())
    bytes -= std::min(bytes, memory_usage(jobs.child(name)).value_or(0));
  return bytes;
}

bool reclaim_from_dead_cgroups(const Cgroup& jobs) {
  const uint64_t bytes = cache_of_dead_cgroups(jobs);
  if (bytes > 0) reclaim(jobs, bytes);
  return bytes > 0;
}

void reclaim_on_idle_node(const Cgroup& jobs, const Cgroup& counted_at) {
  if (!reclaim_from_dead_cgroups(jobs) || dying_count(counted_at) < kDeadCgroupsOnIdleNode) return;
  // Pages that are still to be written cannot be reclaimed.
  sync();
  reclaim_from_dead_cgroups(jobs);
}

}  // namespace bulkhead::node::inline contain
