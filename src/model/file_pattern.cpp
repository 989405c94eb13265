#include "model/file_pattern.h"

#include <algorithm>

#include "base/format.h"

namespace bulkhead::inline model {
namespace {

// What Slurm writes for %a in a job that is not one task of an array.
constexpr uint32_t kNoTask = 4294967294;
constexpr size_t kWidestPadding = 10;

std::string padded(uint32_t number, size_t width) { return format("{:0{}}", number, width); }

std::optional<std::string> replacement(char letter, size_t width, const Job& job,
                                       const PatternPlace& place) {
  const bool in_batch = place.step == kBatchStep;
  switch (letter) {
    case '%':
      return "%";
    case 'A':
      return padded(order_of(job), width);
    case 'a':
      return padded(array_task(job).value_or(kNoTask), width);
    case 'b':
      return padded(array_task(job).value_or(kNoTask) % 10, width);
    case 'j':
      return padded(job.id, width);
    case 'J':
      return padded(job.id, width) + (in_batch ? "" : "." + step_name(place.step));
    case 's':
      return in_batch ? step_name(place.step) : padded(place.step, width);
    case 't':
      return padded(place.task, width);
    case 'n':
      return padded(place.node_index, width);
    case 'N':
      return std::string(place.node);
    case 'r':
      return padded(job.attempt, width);
    case 'u':
      return job.spec->user;
    case 'x':
      return job.spec->name;
    default:
      return std::nullopt;
  }
}

std::string expand(std::string_view pattern, const Job& job, const PatternPlace& place) {
  std::string name;
  // A backslash anywhere turns all replacement off, as in Slurm.
  if (pattern.find('\\') != std::string_view::npos) {
    name = pattern;
    std::erase(name, '\\');
    return name;
  }
  for (size_t at = 0; at < pattern.size(); ++at) {
    const size_t letter = pattern[at] == '%' ? pattern.find_first_not_of("0123456789", at + 1)
                                             : std::string_view::npos;
    if (letter != std::string_view::npos) {
      size_t width = 0;
      for (size_t i = at + 1; i < letter; ++i) {
        width = std::min(width * 10 + (pattern[i] - '0'), kWidestPadding);
      }
      if (const auto text = replacement(pattern[letter], width, job, place)) {
        name += *text;
        at = letter;
        continue;
      }
    }
    name += pattern[at];
  }
  return name;
}

}  // namespace

std::string expand_file_pattern(std::string_view pattern, std::string_view work_dir, const Job& job,
                                const PatternPlace& place) {
  if (pattern == "none") return "/dev/null";
  std::string name = expand(pattern, job, place);
  if (pattern.starts_with('/')) return name;
  return std::string(work_dir).append(work_dir.ends_with('/') ? "" : "/").append(name);
}

std::string_view output_pattern(const Job& job) {
  if (!job.spec->streams.output.empty()) return job.spec->streams.output;
  return job.array ? "slurm-%A_%a.out" : "slurm-%j.out";
}

BatchPaths batch_paths(const Job& job) {
  const Streams& streams = job.spec->streams;
  PatternPlace place;
  if (job.run && !shares_of(job).empty()) place.node = batch_share_of(job).node;
  const auto path = [&](const std::string& pattern, std::string_view fallback) {
    return expand_file_pattern(pattern.empty() ? fallback : pattern, job.spec->work_dir, job,
                               place);
  };
  const std::string output = path(streams.output, output_pattern(job));
  return {path(streams.input, "/dev/null"), output,
          streams.error.empty() ? output : path(streams.error, "")};
}

}  // namespace bulkhead::inline model
