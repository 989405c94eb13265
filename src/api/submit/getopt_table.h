// A command's options in the form that getopt_long takes.
#pragma once

#include <getopt.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace bulkhead::api::inline submit {

// From how --help shows an option's value: nothing, "COUNT" or, if it is optional, "[COUNT]".
int argument_rule(std::string_view value);

class GetoptTable {
 public:
  // `modes` are getopt's, such as "+".
  explicit GetoptTable(std::string modes = "") : letters_(std::move(modes)) {}

  // Options are numbered from 0, in the order of these calls. `letter` may be 0.
  void add_option(char letter, std::string_view value);
  // Of the last option, which may have several. The text must outlive the table.
  void add_name(const char* name);

  // One call of getopt_long.
  int next(int argc, char** argv) const;

  // These take what next() returns for an option, or leaves in `optopt` for one that is misused.
  size_t number_of(int code) const;
  static bool is_by_name(int code) { return code >= kFirstNameCode; }

 private:
  static constexpr int kFirstNameCode = 256;  // above every letter

  std::string letters_;
  std::string letter_by_number_;
  int last_rule_ = no_argument;
  std::vector<option> names_{option{}};  // ends in an empty one
};

}  // namespace bulkhead::api::inline submit
