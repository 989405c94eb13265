#include "node/keeper/task_places.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/text.h"
#include "node/keeper/job_files.h"

namespace bulkhead::node::inline keeper {

Result<> check_not_hidden(const JobSetting& setting, const std::string& path) {
  const auto has_it = [&](const std::string& top) { return (path + "/").starts_with(top + "/"); };
  if (!setting.isolation.shm || !(path + "/").starts_with("/dev/shm/") ||
      path.starts_with(setting.start.state_directory + "/") ||
      std::ranges::any_of(setting.isolation.shown_in_shm, has_it))
    return {};
  return fail(
      "cannot use {}: the job has a /dev/shm of its own, which starts empty and goes with it; "
      "use another place, or --host-ipc",
      path);
}

Result<WorkingDirectory> enter_directory(const JobSetting& setting, const std::string& path) {
  if (chdir(path.c_str()) == 0) return WorkingDirectory{path};
  const int code = errno;
  BH_TRY(check_not_hidden(setting, path));
  const std::string spare = setting.tmp_as_seen() + "/no-working-directory";
  mkdir(spare.c_str(), 0500);
  if (chdir(spare.c_str()) != 0)
    return system_failure(code, "cannot enter the working directory " + path);
  return WorkingDirectory{
      spare, format("slurmstepd: error: couldn't chdir to `{}': {}: going to {} instead\n",
                    printable(path), strerror(code), spare)};
}

std::string provide_tmp_directory(const JobSetting& setting, Environment& environment) {
  const std::string path(find_variable(environment, "TMPDIR").value_or(""));
  if (path.empty() || path == setting.tmp_as_seen()) return {};
  if ((mkdir(path.c_str(), 0700) == 0 || errno == EEXIST) &&
      access((path + "/").c_str(), W_OK | X_OK) == 0)
    return {};
  const int code = errno;
  unset_variable(environment, "TMPDIR");
  describe_tmp_directory(setting, environment);
  return format(
      "slurmstepd: error: Unable to create TMPDIR [{}]: {}\n"
      "slurmstepd: error: Setting TMPDIR to {}\n",
      printable(path), strerror(code), setting.tmp_as_seen());
}

}  // namespace bulkhead::node::inline keeper
