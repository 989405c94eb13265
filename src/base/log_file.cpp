#include "base/log_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <string>

#include "base/fd.h"
#include "base/files.h"
#include "base/text.h"

namespace bulkhead::inline base {
namespace {

std::string& log_file_name() {
  static std::string name;
  return name;
}

}  // namespace

void remember_log_file() {
  struct stat status {};
  if (fstat(STDERR_FILENO, &status) == 0 && S_ISREG(status.st_mode))
    log_file_name() = real_path("/proc/self/fd/2").value_or("");
}

void reopen_log_file() {
  if (log_file_name().empty()) return;
  // Whoever owns the directory of logs must not steer root to another file, or to a FIFO.
  const Result<Fd> file =
      open_file(log_file_name(), O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK);
  if (!file) {
    (void)write_all(STDERR_FILENO,
                    format("error: keeping this log: {}\n", printable(file.error().message)));
    return;
  }
  if (is_same_file("/proc/self/fd/1", "/proc/self/fd/2")) dup2(file->get(), STDOUT_FILENO);
  dup2(file->get(), STDERR_FILENO);
}

}  // namespace bulkhead::inline base
