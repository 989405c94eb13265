// The input is a batch script.
#include "api/submit/batch_script.h"
#include "input.h"

namespace bulkhead {

void fuzz(std::string_view input) {
  const auto script = api::load_script(as_file(input));
  if (!script) return;
  const auto directives = api::read_directives(*script, "job.sh");
  if (!directives) {
    require(directives.error().message.starts_with("job.sh:"), "a refusal names the line");
    return;
  }
  for (const api::GivenOption& given : directives->options) {
    require(given.place.starts_with("job.sh:"), "an option knows its line");
  }
}

}  // namespace bulkhead
