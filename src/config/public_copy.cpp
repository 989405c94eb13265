#include "config/public_copy.h"

#include <algorithm>

#include "base/text.h"
#include "config/values.h"

namespace bulkhead::inline config {
namespace {

constexpr std::string_view kSecretKeys =
    "PostgresConnection AccountingStoragePass DefaultStoragePass JobCompPass SchedulerAuth";
// Their values are names and remarks, which the commands show to everyone.
constexpr std::string_view kDescribingKeys = "NodeName DownNodes NodeSet PartitionName";

// As in "https://user:word@host/path".
bool has_url_credentials(std::string_view value) {
  for (size_t at = 0; (at = value.find("://", at)) != value.npos;) {
    at += 3;
    if (value.substr(at, value.find('/', at) - at).find('@') != value.npos) return true;
  }
  return false;
}

// As in "sasl.password=word" or "?api_key=word".
bool has_secret_parameter(std::string_view value) {
  constexpr std::string_view kEndings[] = {
      "password=", "passwd=", "passphrase=", "secret=", "token=", "apikey=", "api_key="};
  const std::string text = to_lower(value);
  return std::any_of(std::begin(kEndings), std::end(kEndings),
                     [&](std::string_view ending) { return text.find(ending) != text.npos; });
}

bool is_secret(const Assignment& assignment) {
  return is_one_of(assignment.key, kSecretKeys) || has_url_credentials(assignment.value) ||
         has_secret_parameter(assignment.value);
}

std::string spell_value(std::string_view value) {
  std::string text;
  for (const char each : value) text += each == '#' ? "\\#" : std::string(1, each);
  const auto is_plain = [](unsigned char each) { return isgraph(each) != 0 && each != '\\'; };
  const bool is_one_word = !value.empty() && std::all_of(value.begin(), value.end(), is_plain);
  return is_one_word || value.find('"') != value.npos ? text : format("\"{}\"", text);
}

}  // namespace

std::string write_without_secrets(const ConfigLine& line) {
  const bool describes = is_one_of(line.assignments.front().key, kDescribingKeys);
  std::vector<std::string> words;
  for (const Assignment& assignment : line.assignments) {
    if (describes || !is_secret(assignment))
      words.push_back(format("{}={}", assignment.key, spell_value(assignment.value)));
  }
  return words.empty() ? "" : join(words, " ") + "\n";
}

}  // namespace bulkhead::inline config
