// What "bulkhead import" runs, once it has checked its options:
//   bulkhead-import STATE CONF ACCOUNTS [JOBS...]
#include <cstdio>

#include "base/text.h"
#include "tools/import/import.h"

int main(int argc, char** argv) {
  using namespace bulkhead;
  using namespace bulkhead::tools;
  if (argc < 4) {
    fputs("This program is started by 'bulkhead import'.\n", stderr);
    return 2;
  }
  const auto report = import_site({argv[1], argv[2], argv[3], {argv + 4, argv + argc}});
  if (!report) {
    fprintf(stderr, "bulkhead: error: %s\n", printable(report.error().message).c_str());
    return 1;
  }
  for (const std::string_view line : split(trim(*report), '\n')) puts(printable(line).c_str());
  return fflush(stdout) == 0 ? 0 : 1;
}
