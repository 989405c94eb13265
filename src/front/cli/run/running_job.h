// What sbcast, sattach and srun --bcast do with a job that is running.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/session/session.h"
#include "base/clock.h"
#include "base/fd.h"
#include "wire/client_messages.h"

namespace bulkhead::front::inline cli {

struct RunningJob {
  Job job;
  std::optional<Step> step;
  std::vector<Job> companions;  // if a whole heterogeneous job was named
};

// "12", "12_3" or "12.0"
api::Answer<RunningJob> find_running_job(api::Session& session, std::string_view name);

struct FileDelivery {
  std::string node;
  CopyFile request;
};

// Sends the open file to all nodes at once. Returns an error for each that has not.
std::vector<std::string> deliver_file(api::Session& session, AttemptId attempt, int file,
                                      const std::vector<FileDelivery>& deliveries,
                                      Instant deadline = kNever);
Result<Fd> open_regular_file(const std::string& path);

}  // namespace bulkhead::front::inline cli
