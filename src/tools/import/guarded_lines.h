// sacct does not quote, so a newline in a job's name could forge a whole record. With
// --delimiter='|WORD|' and a word that no user knew, only sacct can end a field.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace bulkhead::tools::inline importer {

class GuardedLines {
 public:
  // The record that this line ends, with plain bars and on one line. Lines under a header without
  // such a delimiter pass as they are.
  std::optional<std::string> take(std::string_view line);
  bool is_within_record() const { return !record_.empty(); }

 private:
  std::optional<std::string> delimiter_;  // from the first line on; empty: a plain bar
  size_t delimiters_in_header_ = 0;
  std::string record_;
  size_t delimiters_in_record_ = 0;
};

}  // namespace bulkhead::tools::inline importer
