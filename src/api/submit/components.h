// Divides a command line among the components of a heterogeneous job or step.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "api/submit/option_draft.h"
#include "base/environment.h"

namespace bulkhead::api::inline submit {

// Splits at each ":". Every part gets a command, and the options that concern the whole request.
tl::expected<std::vector<ScannedWords>, OptionError> split_components(JobCommand command,
                                                                      ScannedWords typed);

// Those of one component's options that the next one takes over, unless `own` replace them.
std::vector<GivenOption> carried_over(const std::vector<GivenOption>& earlier,
                                      const std::vector<GivenOption>& own);

// The components that each part of an srun runs in. Nothing, if the step is an ordinary one.
tl::expected<std::vector<std::vector<uint32_t>>, OptionError> groups_of_parts(
    const std::vector<ScannedWords>& parts);

// This process's variables, as they would be in a job of just that component.
Environment environment_of_group(uint32_t group);

// For as long as it lives, this process has those variables, if there are any.
class BorrowedEnvironment {
 public:
  explicit BorrowedEnvironment(const std::optional<Environment>& variables);
  BorrowedEnvironment(const BorrowedEnvironment&) = delete;
  ~BorrowedEnvironment();

 private:
  std::vector<char*> entries_;
  char** own_;
};

// The first, with the others as its companions.
JobOptions join_components(std::vector<JobOptions> components);

}  // namespace bulkhead::api::inline submit
