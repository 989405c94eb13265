// bulkhead-health, for HealthCheckProgram in slurm.conf.
#include <syslog.h>

#include <cstdio>

#include "base/text.h"
#include "slurm_plugin/health_check.h"

int main(int argc, char** argv) {
  using namespace bulkhead;
  using namespace bulkhead::slurm_plugin;
  constexpr const char* kUsage =
      "usage: bulkhead-health [--dry-run]\n"
      "Drains this Slurm node if it has lost kernel memory or cannot run jobs, and resumes it "
      "when\nthat is over, unless someone else has drained it.\n"
      "Example, in slurm.conf: HealthCheckProgram=/usr/lib/bulkhead/bin/bulkhead-health\n";
  const std::string_view option = argc == 2 ? argv[1] : "";
  if (option == "--help") return fputs(kUsage, stdout) < 0 ? 1 : 0;
  if (argc > 1 && option != "--dry-run") {
    fputs(kUsage, stderr);
    return 2;
  }
  const auto node = SlurmNode::find();
  const Result<HealthReport> outcome =
      node ? check_health(*node, argc > 1)
           : fail("found no Slurm here; set SLURM_CONF, and put its scontrol in PATH");
  const std::string line = printable(outcome ? outcome->line : outcome.error().message);
  // slurmd throws the output away.
  if (!outcome || !outcome->is_routine) syslog(LOG_DAEMON | LOG_WARNING, "%s", line.c_str());
  fprintf(outcome ? stdout : stderr, "bulkhead-health: %s\n", line.c_str());
  return outcome ? 0 : 1;
}
