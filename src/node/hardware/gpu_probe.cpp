#include "node/hardware/gpu_probe.h"

#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <csignal>

#include "base/clock.h"
#include "base/files.h"
#include "base/run_program.h"
#include "base/text.h"
#include "model/index_set.h"
#include "node/hardware/nvml.h"

namespace bulkhead::node::inline hardware {
namespace {

constexpr std::string_view kGpuFilePrefix = "/dev/nvidia";
constexpr std::string_view kEndOfGpus = "end\n";
constexpr size_t kLongestGpuList = size_t{1} << 20;

// As Slurm spells a detected type, less what a slurm.conf could not hold.
std::string as_gpu_type(std::string_view model) {
  std::string type = to_lower(model);
  std::ranges::replace_if(
      type, [](unsigned char c) { return isalnum(c) == 0 && c != '-' && c != '.'; }, '_');
  return type;
}

Result<FoundGpus> parse_gpu_list(std::string_view text) {
  if (!text.ends_with(kEndOfGpus))
    return fail("{}", text.empty() ? "the program that asks it failed" : printable(trim(text)));
  FoundGpus gpus;
  for (const std::string_view line : split(text, '\n')) {
    const auto fields = split(line, '\t');
    if (fields.size() < 4) continue;
    gpus.push_back({std::string(fields[0]), std::string(fields[1]), std::string(fields[2]),
                    parse_number<int32_t>(fields[3]).value_or(kUnknownDomain)});
    if (const auto cpus = fields.size() > 4 ? IndexSet::parse(fields[4]) : std::nullopt)
      gpus.back().near_cpus = cpus->values();
  }
  return gpus;
}

}  // namespace

int print_gpus() {
  const Result<Nvml> nvml = Nvml::load();
  std::string text = nvml ? "" : nvml.error().message + "\n";
  std::vector<GpuIdentity> gpus;
  for (Nvml::Handle gpu : nvml ? nvml->gpus() : std::vector<Nvml::Handle>())
    gpus.push_back(nvml->identify(gpu));
  std::ranges::stable_sort(gpus, {}, &GpuIdentity::bus_address);
  for (const GpuIdentity& gpu : gpus) {
    text +=
        format("{}\t{}\t{}\t{}{}{}\n", gpu.minor ? format("{}{}", kGpuFilePrefix, *gpu.minor) : "",
               printable(gpu.uuid), as_gpu_type(gpu.model), gpu.domain,
               gpu.near_cpus.empty() ? "" : "\t", IndexSet::of(gpu.near_cpus).to_string());
  }
  if (nvml) text += kEndOfGpus;
  _exit(write_all(STDOUT_FILENO, text) && nvml ? 0 : 1);
}

GpuProbe::GpuProbe() {
  auto pipe = make_pipe();
  if (!pipe) return;
  // One that is stuck must keep nobody's pipe or lock open.
  const ProgramStart probe{
      .words = {program_directory() + "/bulkhead-keeper", std::string(kGpuProbeOption)},
      .streams = {kDevNull, pipe->write_end.get(), kDevNull},
      .prepare = [] { close_all_except({}); }};
  pid_ = start_program(probe).value_or(0);
  output_ = std::move(pipe->read_end);
  set_nonblocking(output_.get());
}

GpuProbe::~GpuProbe() {
  // 0 means that it is still our child, whoever else in this process reaps.
  if (pid_ != 0 && waitpid(pid_, nullptr, WNOHANG) == 0 && !has_answered_) kill(pid_, SIGKILL);
}

std::optional<Result<FoundGpus>> GpuProbe::poll() {
  char block[4096];
  // The driver may stall the program's exit, so the last line counts as the end.
  while (output_ && !received_.ends_with(kEndOfGpus) && received_.size() < kLongestGpuList) {
    const ssize_t count = read(output_.get(), block, sizeof block);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) return std::nullopt;
    if (count <= 0) break;
    received_.append(block, count);
  }
  has_answered_ = true;
  return parse_gpu_list(received_);
}

Result<FoundGpus> await_gpus() {
  GpuProbe probe;
  const Instant give_up = SteadyClock::now() + kNvmlPatience;
  while (SteadyClock::now() < give_up) {
    if (auto found = probe.poll()) return std::move(*found);
    pollfd output{probe.fd(), POLLIN, 0};
    ::poll(&output, 1, milliseconds_until(give_up));
  }
  return fail("it does not answer");
}

FoundGpus gpus_in_dev() {
  std::vector<uint32_t> minors;
  for (const std::string& name : list_directory("/dev")) {
    const std::string path = "/dev/" + name;
    if (is_nvidia_gpu_file(path))
      minors.push_back(parse_number<uint32_t>(path.substr(kGpuFilePrefix.size())).value_or(0));
  }
  std::ranges::sort(minors);
  FoundGpus gpus;
  for (const uint32_t number : minors) gpus.push_back({format("{}{}", kGpuFilePrefix, number)});
  return gpus;
}

bool is_nvidia_gpu_file(std::string_view path) {
  return path.starts_with(kGpuFilePrefix) &&
         parse_number<uint32_t>(path.substr(kGpuFilePrefix.size()));
}

}  // namespace bulkhead::node::inline hardware
