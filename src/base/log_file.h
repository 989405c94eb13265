// A daemon's standard error, where that is a file which logrotate may move away.
#pragma once

namespace bulkhead::inline base {

// At the start, while the file has its usual name.
void remember_log_file();
// Opens that name again, for standard output too if it went to the same file. After a failure the
// old file stays in use, and is told why.
void reopen_log_file();

}  // namespace bulkhead::inline base
