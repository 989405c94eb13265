// The input is a list of hosts.
#include "base/hostlist.h"
#include "input.h"

namespace bulkhead {

void fuzz(std::string_view input) {
  if (expands_slowly(input)) return;
  auto names = expand_hostlist(input);
  if (!names) return;
  require(names->size() <= kMostHosts, "a list stays within the limit");

  for (int pass = 0; pass < 2; ++pass) {
    const auto again = expand_hostlist(fold_hostlist(*names));
    require(again && *again == *names, "a folded list expands to the same names");
    sort_hosts(*names);
  }
}

}  // namespace bulkhead
