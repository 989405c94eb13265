#include "cli/run/running_job.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>

#include "base/text.h"
#include "cli/listing/selection.h"

namespace bulkhead {
namespace {

constexpr size_t kLongestWord = 16384;

// Empty if all went well.
std::string await_word(const Fd& pipe, Instant deadline) {
  pollfd word{pipe.get(), POLLIN, 0};
  if (poll(&word, 1, milliseconds_until(deadline)) == 0) return "the copy did not end in time";
  const std::string line = read_all(pipe.get(), kLongestWord).value_or("");
  return line.empty() ? "the copy was killed, or its job has ended" : std::string(trim(line));
}

}  // namespace

Answer<RunningJob> find_running_job(Session& session, std::string_view name) {
  const auto unknown = refuse("Invalid job id specified", "", RefusalKind::kUnknownJob);
  const auto selectors = parse_job_selectors(name);
  if (!selectors || selectors->size() != 1) return unknown;
  const JobSelector& wanted = selectors->front();
  std::optional<JobView> found;
  const ListJobs listing{.filter = {.jobs = {wanted}}, .with_steps = wanted.step.has_value()};
  BH_TRY(session.for_each_page(listing, [&](JobPage& page) {
    for (JobView& view : page.jobs) {
      if (wanted.tasks || view.job.id == wanted.id) found = std::move(view);
    }
  }));
  if (!found) return unknown;
  if (!found->job.run) return refuse("Job is pending execution");
  if (!wanted.step && found->job.state == JobState::kSuspended) return refuse("Job is suspended");
  if (!wanted.step) return RunningJob{std::move(found->job)};
  const auto step = std::find_if(found->steps.begin(), found->steps.end(),
                                 [&](const Step& each) { return each.id == wanted.step; });
  if (step == found->steps.end()) return unknown;
  return RunningJob{std::move(found->job), std::move(*step)};
}

std::vector<std::string> deliver_file(Session& session, AttemptId attempt, int file,
                                      const std::vector<FileDelivery>& deliveries,
                                      Instant deadline) {
  const auto start = [&](const FileDelivery& delivery) -> Result<Fd> {
    BH_LET(Pipe word, make_pipe());
    const auto asked =
        session.visit(delivery.node, {attempt, delivery.request}, {file, word.write_end.get()});
    if (!asked) return fail("{}", asked.error().message);
    return std::move(word.read_end);
  };
  std::vector<Result<Fd>> words;
  for (const FileDelivery& delivery : deliveries) words.push_back(start(delivery));
  std::vector<std::string> errors;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string error = words[i] ? await_word(*words[i], deadline) : words[i].error().message;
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

}  // namespace bulkhead
