#include "front/cli/listing/repeat.h"

#include <unistd.h>

#include "api/views/cells.h"
#include "base/text.h"
#include "front/console/console.h"

namespace bulkhead::front::inline cli {

Result<> repeat_listing(const CommandLine& line, const std::function<Result<>()>& list) {
  const std::optional<std::string> interval = line.value("iterate");
  if (!interval) return list();
  const uint32_t seconds = parse_number<uint32_t>(*interval).value_or(0);
  if (seconds == 0) return fail("--iterate={}: expected a number of seconds above 0", *interval);
  for (;; sleep(seconds)) {
    BH_TRY(list());
    print("\n");
    if (!flush_output()) return {};
  }
}

void print_heading(const CommandLine& line, std::string_view named_cluster,
                   std::string_view header) {
  if (line.has("noheader")) return;
  if (line.has("long") || line.has("iterate") || line.has("verbose")) print(api::date_line());
  if (!named_cluster.empty()) print(format("CLUSTER: {}\n", named_cluster));
  print(header);
}

}  // namespace bulkhead::front::inline cli
