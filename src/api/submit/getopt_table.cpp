#include "api/submit/getopt_table.h"

namespace bulkhead::api::inline submit {

int argument_rule(std::string_view value) {
  if (value.empty()) return no_argument;
  return value.starts_with('[') ? optional_argument : required_argument;
}

void GetoptTable::add_option(char letter, std::string_view value) {
  last_rule_ = argument_rule(value);
  letter_by_number_ += letter;
  if (letter != 0) letters_.append(1, letter).append(last_rule_, ':');
}

void GetoptTable::add_name(const char* name) {
  const int number = static_cast<int>(letter_by_number_.size()) - 1;
  names_.back() = {name, last_rule_, nullptr, kFirstNameCode + number};
  names_.emplace_back();
}

int GetoptTable::next(int argc, char** argv) const {
  return getopt_long(argc, argv, letters_.c_str(), names_.data(), nullptr);
}

size_t GetoptTable::number_of(int code) const {
  return is_by_name(code) ? code - kFirstNameCode : letter_by_number_.find(static_cast<char>(code));
}

}  // namespace bulkhead::api::inline submit
