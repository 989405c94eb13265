// A command's options in the form that getopt_long takes.
#pragma once

#include <getopt.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace bulkhead::api::inline submit {

// From how --help shows an option's value: nothing, "COUNT" or, if it is optional, "[COUNT]".
inline int argument_rule(std::string_view value) {
  if (value.empty()) return no_argument;
  return value.starts_with('[') ? optional_argument : required_argument;
}

class GetoptTable {
 public:
  // `modes` are getopt's, such as "+".
  explicit GetoptTable(std::string modes = "") : letters_(std::move(modes)) {}

  // Options are numbered from 0, in the order of these calls. `letter` may be 0.
  void add_option(char letter, std::string_view value) {
    last_rule_ = argument_rule(value);
    letter_by_number_ += letter;
    if (letter != 0) letters_.append(1, letter).append(last_rule_, ':');
  }

  // Of the last option, which may have several. The text must outlive the table.
  void add_name(const char* name) {
    const int number = static_cast<int>(letter_by_number_.size()) - 1;
    names_.back() = {name, last_rule_, nullptr, kFirstNameCode + number};
    names_.emplace_back();
  }

  int next(int argc, char** argv) const {
    return getopt_long(argc, argv, letters_.c_str(), names_.data(), nullptr);
  }

  // These take what next() returns for an option, or leaves in `optopt` for one that is misused.
  size_t number_of(int code) const {
    if (is_by_name(code)) return code - kFirstNameCode;
    return letter_by_number_.find(static_cast<char>(code));
  }
  static bool is_by_name(int code) { return code >= kFirstNameCode; }

 private:
  static constexpr int kFirstNameCode = 256;  // above every letter

  std::string letters_;
  std::string letter_by_number_;
  int last_rule_ = no_argument;
  std::vector<option> names_{option{}};  // ends in an empty one
};

}  // namespace bulkhead::api::inline submit
