// Slurm's own scontrol, and what is done through it.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

#include "base/environment.h"
#include "base/result.h"

namespace bulkhead::slurm_plugin {

// What a program that slurmd has started can learn from the daemon above it.
struct SlurmOrigin {
  std::string prefix;  // of its installation
  std::string conf;    // empty: the default
  std::string node;

  static SlurmOrigin find(pid_t descendant);
};

class Scontrol {
 public:
  // An empty `path` means the one beside slurmd, or in PATH. Bulkhead's own is passed over.
  Scontrol(const std::string& path, const SlurmOrigin& origin, uint32_t seconds);

  bool is_found() const { return !path_.empty(); }
  Result<std::string> run(const std::vector<std::string>& arguments) const;
  // Another of Slurm's commands, from the same folder.
  Result<std::string> run_sibling(const std::string& name,
                                  const std::vector<std::string>& arguments) const;

  // Keeps what the comment holds already.
  Result<> add_admin_comment(uint32_t job, const std::string& text) const;
  // False unless the controller says so.
  bool knows_job_is_over(uint32_t job, uint32_t uid) const;

 private:
  std::string path_;
  Environment environment_;
  uint32_t seconds_;
};

// The first word of the form KEY=VALUE in what scontrol shows; empty if there is none.
std::string shown_value(std::string_view text, std::string_view key);

}  // namespace bulkhead::slurm_plugin
