// gres.conf, which says what devices the nodes have.
#include <algorithm>
#include <set>

#include "base/hostlist.h"
#include "base/spelling.h"
#include "base/text.h"
#include "config/binding_keys.h"
#include "config/keys.h"
#include "model/gpu_request.h"

namespace bulkhead::inline config {
namespace {

constexpr size_t kMostFilesOnALine = 1024;

struct GresDraft {
  GresLine line;
  std::optional<uint64_t> count;
  bool says_how_to_detect = false;
  bool is_one_device = false;
  bool is_only_counted = false;
  std::optional<std::vector<std::string>> variables;
  std::vector<std::string> makers_variables;  // by AutoDetect
};

Result<Verdict> read_gres_nodes(GresDraft& draft, std::string_view value) {
  BH_LET(const auto names, expand_hostlist(value));
  if (names.empty()) return fail("expected a list of nodes");
  draft.line.nodes = value;
  return Verdict{};
}

Result<Verdict> read_gres_name(GresDraft& draft, std::string_view value) {
  draft.line.name = is_one_of(value, "gpu") ? "gpu" : value;
  if (!is_one_of(value, "mps shard")) return Verdict{};
  return Verdict{KeySupport::kUnsupported,
                 "shares of GPUs are only counted, and where GPUs are fenced off they are refused"};
}

Result<Verdict> read_gres_type(GresDraft& draft, std::string_view value) {
  draft.line.type = value;
  return Verdict{};
}

Result<Verdict> read_gres_files(GresDraft& draft, std::string_view value) {
  if (!draft.line.files.empty()) return fail("the line names its files already");
  BH_LET(draft.line.files, expand_hostlist(value));
  const std::vector<std::string>& files = draft.line.files;
  if (files.empty() || files.size() > kMostFilesOnALine)
    return fail("expected 1 to {} files", kMostFilesOnALine);
  for (const std::string& file : files) {
    if (!file.starts_with('/')) return fail("{} is not an absolute path", file);
  }
  if (std::set(files.begin(), files.end()).size() != files.size())
    return fail("a file is named twice");
  return Verdict{};
}

Result<Verdict> read_files_of_one(GresDraft& draft, std::string_view value) {
  draft.is_one_device = true;
  return read_gres_files(draft, value);
}

Result<Verdict> read_gres_count(GresDraft& draft, std::string_view value) {
  const auto list = parse_gres_list(format("count:{}", value));
  if (!list || list->size() != 1 || !list->front().type.empty())
    return fail("expected a whole number, which may end in K, M, G or T");
  draft.count = list->front().count;
  return Verdict{};
}

Result<Verdict> read_detection(GresDraft& draft, std::string_view value) {
  draft.says_how_to_detect = true;
  draft.line.detects = is_one_of(value, "nvml nvidia full");
  if (is_one_of(value, "nvml nvidia off")) return Verdict{};
  if (is_one_of(value, "full"))
    return Verdict{.reason = "full finds only NVIDIA's GPUs; name others by File"};
  if (!is_one_of(value, "rsmi oneapi nrt"))
    return fail("expected nvml, nvidia, rsmi, oneapi, nrt, full or off");
  if (!is_one_of(value, "nrt"))
    draft.makers_variables = {is_one_of(value, "rsmi") ? "ROCR_VISIBLE_DEVICES"
                                                       : "ZE_AFFINITY_MASK"};
  return Verdict{KeySupport::kUnsupported, "only NVIDIA's GPUs are detected; name others by File"};
}

Result<Verdict> read_gres_flags(GresDraft& draft, std::string_view value) {
  std::vector<std::string> lacking;
  for (const std::string_view flag : split(value, ',')) {
    const auto* known = std::ranges::find_if(
        kGpuVariables, [&](const GpuVariable& each) { return is_one_of(flag, each.flag); });
    if (known != std::end(kGpuVariables)) {
      if (!draft.variables) draft.variables.emplace();
      draft.variables->emplace_back(known->name);
    } else if (is_one_of(flag, "no_gpu_env")) {
      draft.variables.emplace();
    } else if (is_one_of(flag, "CountOnly")) {
      draft.is_only_counted = true;
    } else {
      lacking.push_back(format("{}: without effect", flag));
    }
  }
  return Verdict{lacking.empty() ? KeySupport::kHonoured : KeySupport::kUnsupported,
                 join(lacking, "; ")};
}

Result<Verdict> read_gres_cores(GresDraft& draft, std::string_view value) {
  BH_LET(draft.line.cores, parse_numbers(value));
  return Verdict{};
}

Result<Verdict> pass_over_links(GresDraft& /*draft*/, std::string_view /*value*/) {
  return Verdict{KeySupport::kUnsupported, "GPUs are chosen by their CPUs, not by their links"};
}

struct GresKey {
  std::string_view name;
  Result<Verdict> (*read)(GresDraft&, std::string_view);
};

constexpr GresKey kGresKeys[] = {
    {"NodeName", read_gres_nodes}, {"Name", read_gres_name},
    {"Type", read_gres_type},      {"File", read_gres_files},
    {"Files", read_gres_files},    {"MultipleFiles", read_files_of_one},
    {"Count", read_gres_count},    {"AutoDetect", read_detection},
    {"Flags", read_gres_flags},    {"Cores", read_gres_cores},
    {"CPUs", read_gres_cores},     {"Link", pass_over_links},
    {"Links", pass_over_links},
};

Result<const GresKey*> find_gres_key(std::string_view typed) {
  std::vector<std::string_view> names;
  for (const GresKey& key : kGresKeys) {
    if (equals_ignoring_case(key.name, typed)) return &key;
    names.push_back(key.name);
  }
  const auto meant = closest_word(typed, names);
  return fail("unknown key {}{}", typed, meant ? format("; did you mean {}?", *meant) : "");
}

Result<> add_resource(Draft& draft, GresDraft read, const std::string& place) {
  GresLine& line = read.line;
  const uint64_t devices = read.is_one_device ? 1 : line.files.size();
  line.count = read.count.value_or(std::max<uint64_t>(1, devices));
  if (line.name == "gpu" && devices != 0 && line.count != devices)
    return fail("Count={} does not agree with the files, which are of {}", line.count, devices);
  if (read.is_only_counted) line.files.clear();
  if (line.name != "gpu" && !line.files.empty() && !is_one_of(line.name, "mps shard")) {
    record_key_use(draft, {"File", place, KeySupport::kUnsupported,
                           "files must be there, but only those of GPUs are fenced off"});
  }
  if (!line.cores.empty() && (line.name != "gpu" || line.files.empty())) {
    record_key_use(draft, {"Cores", place, KeySupport::kUnsupported,
                           "it counts only for GPUs whose files are on its line"});
  }
  if (read.variables) {
    line.variables = std::move(*read.variables);
  } else {
    for (const GpuVariable& variable : kGpuVariables) line.variables.emplace_back(variable.name);
  }
  line.detects = false;
  draft.cluster.devices.lines.push_back(std::move(line));
  return {};
}

Result<> read_gres_line(Draft& draft, const ConfigLine& line) {
  GresDraft read;
  for (const auto& [typed, value] : line.assignments) {
    BH_LET(const GresKey* key, find_gres_key(typed));
    auto verdict = key->read(read, value);
    if (!verdict) return fail("{}={}: {}", key->name, value, verdict.error().message);
    record_key_use(
        draft, {std::string(key->name), line.place, verdict->support, std::move(verdict->reason)});
  }
  // A line without a name says only how to detect.
  if (read.says_how_to_detect) {
    draft.cluster.devices.lines.push_back({.nodes = read.line.nodes,
                                           .detects = read.line.detects,
                                           .variables = read.makers_variables});
  }
  if (!read.line.name.empty()) return add_resource(draft, std::move(read), line.place);
  if (read.says_how_to_detect && read.line.files.empty() && !read.count) return {};
  return fail("the line needs a Name, as in Name=gpu");
}

bool tries_every_maker(const ConfigLine& line) {
  return std::ranges::any_of(line.assignments, [](const Assignment& each) {
    return is_one_of(each.key, "AutoDetect") && is_one_of(each.value, "full");
  });
}

// Under AutoDetect=full, a node that lists another maker's GPUs is not at fault for lacking NVML.
void spare_other_makers(std::vector<GresLine>& lines) {
  for (const GresLine& line : std::vector(lines)) {
    if (line.name == "gpu" && !line.files.empty() && !line.files[0].starts_with("/dev/nvidia"))
      lines.push_back({.nodes = line.nodes, .detects = false});
  }
}

}  // namespace

Result<> read_gres_conf(Draft& draft, const std::string& path) {
  BH_LET(const auto lines, read_config_lines(path, &draft.copies));
  for (const ConfigLine& line : lines) {
    if (const Result<> read = read_gres_line(draft, line); !read)
      return fail("{}: {}", line.place, read.error().message);
  }
  if (std::ranges::any_of(lines, tries_every_maker))
    spare_other_makers(draft.cluster.devices.lines);
  return {};
}

}  // namespace bulkhead::inline config
