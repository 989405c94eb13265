// Many jobs, each in as few bytes as the page's tables need.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "api/views/job_row.h"
#include "api/views/json/document.h"

namespace bulkhead::front::inline page {

struct JobLine {
  JobId id = 0;
  uint32_t attempt = 0;
  JobId array = 0;     // 0: none
  uint32_t task = 0;   // the first
  uint32_t tasks = 1;  // how many jobs the line stands for
  uint32_t priority = 0;
  JobState state = JobState::kPending;
  bool has_run = false;
  bool has_leftovers = false;
  uint8_t signal = 0;
  uint32_t exit_code = 0;
  std::string_view array_label;  // "12_3" or "12_[4-9]"
  std::string_view name;
  std::string_view user;
  std::string_view account;
  std::string_view partition;
  std::string_view reason;  // for which it waits
  std::string_view nodes;
  UnixTime submit_time = 0;
  UnixTime end_time = 0;
  int64_t seconds = 0;
  uint32_t limit_minutes = kNoTimeLimit;
  uint32_t node_count = 0;
  uint32_t cpus = 0;
  uint32_t gpus = 0;
  uint64_t memory_bytes = 0;  // on a node; 0: none is reserved
  api::Measured used_bytes;   // now, or once it has ended, at its peak
  api::Measured cpu_us;
  api::Measured gpu_busy_us;

  std::string label() const;
};

inline constexpr size_t kLargestList = size_t{128} << 20;  // bytes

class JobList {
 public:
  // With the jobs that came folded under it.
  void add(const JobView& view);
  // A list of the lines that ended from `since` to before `until`. It shares this one's texts, so
  // only one of the two may be added to at a time.
  JobList ended_between(UnixTime since, UnixTime until) const;
  size_t bytes() const { return lines.size() * sizeof(JobLine) + text_bytes_; }

  std::vector<JobLine> lines;
  UnixTime now = 0;
  bool is_cut = false;  // there were more jobs than a list may hold

 private:
  struct TextHash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  using Texts = std::unordered_set<std::string, TextHash, std::equal_to<>>;

  std::string_view keep(std::string_view text);

  std::shared_ptr<Texts> texts_ = std::make_shared<Texts>();
  size_t text_bytes_ = 0;
};

// As members of the object that is open.
void write_job_line(api::Document& out, const JobLine& line);

}  // namespace bulkhead::front::inline page
