#include "node/hardware/device_match.h"

#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <map>

#include "base/files.h"
#include "base/hostlist.h"
#include "base/text.h"
#include "model/gpu_request.h"
#include "model/lists.h"

namespace bulkhead::node::inline hardware {
namespace {

struct HostGpu {
  Device device;
  std::string type;   // by gres.conf
  std::string model;  // by NVML
  GpuAffinity affinity;
  bool is_taken = false;
};

bool names_node(const GresLine& line, const std::string& node) {
  const auto names = expand_hostlist(line.nodes);
  return line.nodes.empty() || (names && holds(*names, node));
}

bool has_gpu_files(const GresLine& line) { return line.name == "gpu" && !line.files.empty(); }

std::vector<HostGpu> listed_gpus(const NodeGres& gres) {
  std::vector<HostGpu> gpus;
  for (const GresLine& line : gres.lines) {
    if (!has_gpu_files(line)) continue;
    // MultipleFiles are all of one device.
    if (line.count == 1) gpus.push_back({{line.files}, line.type, "", {line.cores}});
    for (size_t i = 0; line.count != 1 && i < line.files.size(); ++i)
      gpus.push_back({{{line.files[i]}}, line.type, "", {line.cores}});
  }
  return gpus;
}

// Tells each listed GPU what the driver knows of it. Unless every one of them is a GPU of the
// driver's, as its parts or another maker's are not, they count in the order of their lines.
void merge_found(const FoundGpus& found, bool adds_others, std::vector<HostGpu>& gpus) {
  size_t known = 0;
  for (uint32_t number = 0; number < found.size(); ++number) {
    const FoundGpu& gpu = found[number];
    const auto has_its_file = [&](const auto& each) { return holds(each.device.files, gpu.file); };
    const auto owners = std::ranges::count_if(gpus, has_its_file);
    if (owners > 1 || (owners == 0 && !adds_others)) continue;
    HostGpu& own = owners == 0 ? gpus.emplace_back() : *std::ranges::find_if(gpus, has_its_file);
    if (owners == 0 && !gpu.file.empty()) own.device.files = {gpu.file};
    own.device.uuid = gpu.uuid;
    own.device.number = number;
    own.device.domain = gpu.domain;
    own.model = gpu.model;
    own.affinity.host_cpus = gpu.near_cpus;
    ++known;
  }
  for (uint32_t i = 0; known != gpus.size() && i < gpus.size(); ++i) gpus[i].device.number = i;
}

enum class TypeMatch : uint8_t { kExact, kPartOfModel, kAny };

bool suits(const HostGpu& gpu, const std::string& wanted, TypeMatch match) {
  if (match == TypeMatch::kAny) return wanted.empty() || (gpu.type.empty() && gpu.model.empty());
  if (wanted.empty()) return false;
  if (match == TypeMatch::kExact)
    return equals_ignoring_case(wanted, gpu.type.empty() ? gpu.model : gpu.type);
  return gpu.type.empty() && gpu.model.find(to_lower(wanted)) != std::string::npos;
}

// In the order in which the controller counts, and then those that no job is given.
DeviceMatch order_by_kind(const std::vector<Counted>& wanted, std::vector<HostGpu> gpus) {
  std::vector<std::vector<const HostGpu*>> chosen(wanted.size());
  for (const TypeMatch match : {TypeMatch::kExact, TypeMatch::kPartOfModel, TypeMatch::kAny}) {
    for (size_t kind = 0; kind < wanted.size(); ++kind) {
      for (HostGpu& gpu : gpus) {
        if (wanted[kind].name != "gpu" || chosen[kind].size() >= wanted[kind].count) break;
        if (gpu.is_taken || !suits(gpu, wanted[kind].type, match)) continue;
        gpu.is_taken = true;
        chosen[kind].push_back(&gpu);
      }
    }
  }
  DeviceMatch result;
  std::vector<Device>& devices = result.devices.devices;
  const auto add = [&](const HostGpu& gpu) {
    devices.push_back(gpu.device);
    result.affinities.push_back(gpu.affinity);
  };
  for (size_t kind = 0; kind < wanted.size(); ++kind) {
    if (wanted[kind].name != "gpu") continue;
    for (const HostGpu* gpu : chosen[kind]) add(*gpu);
    if (chosen[kind].size() == wanted[kind].count) continue;
    result.fault = format("Gres={} is configured, and {} found",
                          to_string(std::vector{wanted[kind]}), chosen[kind].size());
    // Stand-ins keep the later kinds in their places.
    for (uint64_t i = chosen[kind].size(); i < std::min<uint64_t>(wanted[kind].count, 1024); ++i)
      add({{.number = static_cast<uint32_t>(devices.size())}});
  }
  for (const HostGpu& gpu : gpus) {
    if (!gpu.is_taken) add(gpu);
  }
  return result;
}

std::string missing_file(const std::vector<std::string>& files, bool must_be_device) {
  for (const std::string& file : files) {
    struct stat status {};
    if (stat(file.c_str(), &status) != 0) return format("the device {} is missing", file);
    if (must_be_device && !S_ISCHR(status.st_mode) && !S_ISBLK(status.st_mode))
      return format("{} is not a device", file);
  }
  return "";
}

// NVIDIA's device files have no such entry, but other makers' do.
int32_t domain_of_file(const std::string& file) {
  struct stat status {};
  if (stat(file.c_str(), &status) != 0) return kUnknownDomain;
  const std::string path =
      format("/sys/dev/char/{}:{}/device/numa_node", major(status.st_rdev), minor(status.st_rdev));
  return parse_number<int32_t>(trim(read_file(path).value_or(""))).value_or(kUnknownDomain);
}

std::string fault_in_lines(const NodeGres& gres) {
  std::map<std::string, uint64_t> listed;
  for (const GresLine& line : gres.lines) {
    std::string missing = missing_file(line.files, line.name == "gpu");
    if (!missing.empty()) return missing;
    listed[line.name] += line.count;
  }
  if (gres.describes_gpus()) listed.erase("gpu");
  for (const auto& [name, count] : listed) {
    uint64_t wanted = 0;
    for (const Counted& kind : gres.wanted) wanted += kind.name == name ? kind.count : 0;
    if (count < wanted)
      return format("Gres={}:{} is configured, and gres.conf has {}", name, wanted, count);
  }
  return "";
}

std::vector<std::string> gpu_variables_of(const NodeGres& gres) {
  const auto first = std::ranges::find(gres.lines, "gpu", &GresLine::name);
  const bool is_listed = first != gres.lines.end();
  if (is_listed && first->variables.size() != std::size(kGpuVariables)) return first->variables;
  if (!gres.makers_variables.empty()) return gres.makers_variables;
  return is_listed && gres.detects != true ? first->variables
                                           : std::vector{std::string(kGpuVariables[0].name)};
}

}  // namespace

NodeGres::NodeGres(const NodeSpec& spec, const DeviceSettings& settings)
    : wanted(spec.gres),
      constrains(settings.constrain),
      constrains_tasks(settings.constrain_tasks) {
  bool has_own_word = false;
  for (const GresLine& line : settings.lines) {
    if (wanted.empty() || !names_node(line, spec.name)) continue;
    if (std::ranges::count(wanted, line.name, &Counted::name) != 0) lines.push_back(line);
    if (!line.name.empty() || (has_own_word && line.nodes.empty())) continue;
    detects = line.detects;
    makers_variables = line.variables;
    has_own_word = !line.nodes.empty();
  }
}

bool NodeGres::has_gpus() const {
  return std::ranges::any_of(
      wanted, [](const Counted& kind) { return kind.name == "gpu" && kind.count != 0; });
}

bool NodeGres::describes_gpus() const {
  return has_gpus() && (detects == true || std::ranges::any_of(lines, has_gpu_files));
}

bool NodeGres::wants_nvml() const {
  if (!has_gpus() || detects) return has_gpus() && detects == true;
  const auto names_one = [](const GresLine& line) {
    return std::ranges::any_of(line.files, is_nvidia_gpu_file);
  };
  return !describes_gpus() || std::ranges::any_of(lines, names_one);
}

DeviceMatch match_devices(const NodeGres& gres, const Result<FoundGpus>& by_nvml) {
  DeviceMatch match;
  if (gres.has_gpus()) {
    std::vector<HostGpu> gpus = listed_gpus(gres);
    const bool adds_others = gres.detects == true || !gres.describes_gpus();
    merge_found(by_nvml ? *by_nvml : gpus_in_dev(), adds_others, gpus);
    match = order_by_kind(gres.wanted, std::move(gpus));
    match.devices.variables = gpu_variables_of(gres);
    match.devices.constrain = gres.constrains && gres.describes_gpus();
    match.devices.constrain_tasks = gres.constrains_tasks;
    if (!gres.describes_gpus()) match.fault.clear();
    if (gres.detects == true && !by_nvml)
      match.fault = format("NVML failed: {}", by_nvml.error().message);
    for (Device& device : match.devices.devices) {
      if (device.domain == kUnknownDomain && !device.files.empty())
        device.domain = domain_of_file(device.files.front());
      if (gres.detects == true && match.fault.empty())
        match.fault = missing_file(device.files, true);
    }
  }
  if (std::string fault = fault_in_lines(gres); !fault.empty()) match.fault = std::move(fault);
  return match;
}

std::vector<GpuPlace> locate_gpus(const DeviceMatch& match, const NodeSpec& node,
                                  const std::vector<HostCpu>& threads) {
  // A node whose CPUs stand for sockets has several cores to each.
  const uint64_t cores = uint64_t{node.sockets} * node.cores_per_socket;
  std::vector<GpuPlace> places;
  for (const Device& device : match.devices.devices) {
    const GpuAffinity& said = match.affinities[places.size()];
    const auto is_near = [&](uint32_t cpu) {
      if (threads.size() < node.cpus) return holds(said.cores, cpu * cores / node.cpus);
      if (!said.cores.empty()) return holds(said.cores, threads[cpu].core);
      if (!said.host_cpus.empty()) return holds(said.host_cpus, threads[cpu].number);
      return int64_t{threads[cpu].domain} == device.domain;
    };
    GpuPlace& place = places.emplace_back(GpuPlace{device.number});
    for (uint32_t cpu = 0; cpu < node.cpus; ++cpu) {
      if (is_near(cpu)) place.near_cpus.push_back(cpu);
    }
  }
  return places;
}

}  // namespace bulkhead::node::inline hardware
