#include "front/manage/html_report.h"

#include <fcntl.h>

#include <utility>

#include "api/views/selection.h"
#include "base/fd.h"
#include "base/files.h"
#include "base/run_program.h"
#include "front/manage/children.h"
#include "front/manage/site.h"

namespace bulkhead {

Result<int> run_html_report(const std::string& state, std::string job, std::string file) {
  // As in "--html FILE JOB".
  if (!file.empty() && !parse_one_job(job) && parse_one_job(file)) std::swap(job, file);
  const std::vector<std::string> command{program_directory() + "/bulkhead-web", "--report",
                                         state_to_ask(state), job};
  if (file.empty() || file == "-") return Failure(replace_process(command));
  // The file is touched only once there is a page for it.
  const Result<std::string> page = output_of(command, ErrorOutput::kShown);
  if (!page) return fail("{} was not written", file);
  BH_LET(const Fd target, open_file(file, O_WRONLY | O_CREAT | O_TRUNC, 0666));
  if (const Result<> written = write_all(target.get(), *page); !written)
    return system_failure(written.error().system_code, "cannot write " + file);
  return 0;
}

}  // namespace bulkhead
