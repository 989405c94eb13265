#include "front/cli/run/running_job.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "api/views/selection.h"
#include "base/conduit.h"
#include "base/progress.h"
#include "base/text.h"
#include "model/het_job.h"
#include "tunnel/node_calls.h"

namespace bulkhead::front::inline cli {
namespace {

constexpr size_t kLongestWord = 16384;
constexpr size_t kMostWidePipes = 8;

int64_t nanoseconds_of(const timespec& time) { return time.tv_sec * 1'000'000'000 + time.tv_nsec; }

// The file goes through a pipe, so that only this process ever waits for its file system. Each node
// takes it at its own pace.
struct NodeCopy {
  Fd bytes;
  Fd word;
  off_t sent = 0;
  std::string said;
  std::string read_error;

  void send(Conduit& conduit, int file, off_t size) {
    const auto room = static_cast<off_t>(fcntl(bytes.get(), F_GETPIPE_SZ));
    const Result<size_t> loaded = conduit.load(file, std::min(room, size - sent), &sent);
    if (!loaded)
      read_error = format("cannot read the file: {}", strerror(loaded.error().system_code));
    if (loaded.value_or(0) == 0) return bytes.reset();
    const Result<size_t> taken = conduit.offer_to(bytes.get());
    sent += static_cast<off_t>(taken.value_or(0));
    if (sent == size || !taken) bytes.reset();
  }

  void listen() {
    char block[1024];
    const ssize_t count = read(word.get(), block, sizeof block);
    if (count > 0) said.append(block, count);
    if (count <= 0 || said.ends_with('\n') || said.size() > kLongestWord) word.reset();
  }

  // Empty if all went well.
  std::string error() const {
    if (!read_error.empty()) return read_error;
    if (word) return "the copy did not end in time";
    return said.empty() ? "the copy was killed, or its job or its node was lost"
                        : std::string(trim(said));
  }
};

Result<NodeCopy> add_copy(tunnel::NodeCalls& calls, AttemptId attempt, const FileDelivery& delivery,
                          const struct stat& status) {
  CopyFile request = delivery.request;
  request.size = status.st_size;
  request.mode = status.st_mode;
  request.access_ns = nanoseconds_of(status.st_atim);
  request.change_ns = nanoseconds_of(status.st_mtim);
  BH_LET(Pipe bytes, make_pipe());
  BH_LET(Pipe word, make_pipe());
  set_nonblocking(bytes.write_end.get());
  std::vector<Fd> far_ends;
  far_ends.push_back(std::move(bytes.read_end));
  far_ends.push_back(std::move(word.write_end));
  calls.add(delivery.node, {.body = Visit{attempt, std::move(request)}}, std::move(far_ends));
  return NodeCopy{std::move(bytes.write_end), std::move(word.read_end)};
}

}  // namespace

api::Answer<RunningJob> find_running_job(api::Session& session, std::string_view name) {
  const auto unknown = refuse(kInvalidJobId, "", RefusalKind::kUnknownJob);
  const auto selectors = api::parse_job_selectors(name);
  if (!selectors || selectors->size() != 1) return unknown;
  const JobSelector& wanted = selectors->front();
  if (wanted.tasks && wanted.tasks->size() != 1) return unknown;
  std::optional<JobView> found;
  std::vector<Job> companions;
  const ListJobs listing{.filter = {.jobs = {wanted}}, .with_steps = wanted.step.has_value()};
  BH_TRY(session.for_each_page(listing, [&](JobPage& page) {
    for (JobView& view : page.jobs) {
      if (is_companion(view.job) && !wanted.step && view.job.id != wanted.id && !wanted.component &&
          view.job.state == JobState::kRunning) {
        companions.push_back(view.job);
      }
      if (wanted.tasks || view.job.id == wanted.id + wanted.component.value_or(0))
        found = std::move(view);
    }
  }));
  if (!found) return unknown;
  if (!found->job.run) return refuse(kJobIsPending);
  if (!wanted.step && found->job.state == JobState::kSuspended) return refuse("Job is suspended");
  if (!wanted.step) return RunningJob{std::move(found->job), {}, std::move(companions)};
  const auto step = std::ranges::find(found->steps, *wanted.step, &Step::id);
  if (step == found->steps.end()) return unknown;
  return RunningJob{std::move(found->job), std::move(*step)};
}

std::vector<std::string> deliver_file(api::Session& session, AttemptId attempt, int file,
                                      const std::vector<FileDelivery>& deliveries,
                                      Instant deadline) {
  struct stat status {};
  if (fstat(file, &status) != 0) return {format("cannot read the file: {}", strerror(errno))};
  signal(SIGPIPE, SIG_IGN);
  Result<Conduit> conduit = Conduit::make();
  if (!conduit) return {conduit.error().message};
  tunnel::NodeCalls calls(attempt);
  std::vector<NodeCopy> copies;
  for (const FileDelivery& delivery : deliveries) {
    auto copy = add_copy(calls, attempt, delivery, status);
    if (!copy) return {copy.error().message};
    if (deliveries.size() <= kMostWidePipes) Conduit::widen(copy->bytes.get());
    copies.push_back(std::move(*copy));
  }
  calls.start(session);
  while (SteadyClock::now() < deadline) {
    PollSet set;
    const Instant due = calls.watch(set);
    bool all_ended = true;
    for (size_t i = 0; i < copies.size(); ++i) {
      NodeCopy& copy = copies[i];
      if (calls.refusal(i) != nullptr) continue;
      all_ended &= calls.reply(i) && !copy.word;
      set.add(copy.bytes.get(), POLLOUT, [&] { copy.send(*conduit, file, status.st_size); });
      set.add(copy.word.get(), POLLIN, [&] { copy.listen(); });
    }
    if (all_ended) break;
    set.wait(std::min({due, deadline, refresh_progress()}));
  }
  std::vector<std::string> errors;
  for (size_t i = 0; i < copies.size(); ++i) {
    const Refusal* refusal = calls.refusal(i);
    const std::string error = refusal != nullptr ? refusal->message.text : copies[i].error();
    if (!error.empty()) errors.push_back(format("{}: {}", deliveries[i].node, error));
  }
  return errors;
}

Result<Fd> open_regular_file(const std::string& path) {
  auto file = open_file(path, O_RDONLY | O_NONBLOCK);
  if (!file) return fail("Can't open `{}`: {}", path, strerror(file.error().system_code));
  struct stat status {};
  if (fstat(file->get(), &status) != 0 || !S_ISREG(status.st_mode))
    return fail("Can't copy `{}`: it is not a regular file", path);
  return file;
}

}  // namespace bulkhead::front::inline cli
