// The input is a batch script.
#include "api/submit/batch_script.h"
#include "input.h"

namespace bulkhead {

void fuzz(std::string_view input) {
  const auto script = load_script(as_file(input));
  if (!script) return;
  const auto directives = read_directives(*script, "job.sh");
  if (!directives) {
    require(directives.error().message.starts_with("job.sh:"), "a refusal names the line");
    return;
  }
  for (const GivenOption& given : directives->options) {
    require(given.place.starts_with("job.sh:"), "an option knows its line");
  }
}

}  // namespace bulkhead
