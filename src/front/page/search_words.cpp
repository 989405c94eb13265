#include "front/page/search_words.h"

#include <algorithm>
#include <clocale>
#include <cwctype>
#include <utility>

#include "base/hostlist.h"
#include "base/text.h"
#include "model/index_set.h"

namespace bulkhead::front::inline page {
namespace {

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; });
}

// By way of the capital, because some have two small letters.
std::u32string folded_letters(std::string_view text) {
  static const locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  std::u32string letters;
  while (!text.empty()) {
    const wint_t letter = take_character(text);
    letters += static_cast<char32_t>(
        unicode != nullptr ? towlower_l(towupper_l(letter, unicode), unicode) : towlower(letter));
  }
  return letters;
}

bool has_ascii_word(std::string_view text, std::string_view lower_word) {
  const auto same = [](char letter, char lower) {
    return (letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter) == lower;
  };
  return std::search(text.begin(), text.end(), lower_word.begin(), lower_word.end(), same) !=
         text.end();
}

}  // namespace

SearchWords::SearchWords(std::string_view text) {
  for (const std::string_view written : split_words(text)) {
    Word word{.text = to_lower(written), .number = parse_number<JobId>(written)};
    if (!is_ascii(written)) word.letters = folded_letters(written);
    const size_t digits = written.find_last_not_of("0123456789") + 1;
    if (digits < written.size()) word.stem = word.text.substr(0, digits);
    const auto task = parse_number<uint32_t>(written.substr(digits));
    if (task && word.stem.ends_with('_')) {
      word.array = parse_number<JobId>(written.substr(0, digits - 1));
      word.task = *task;
    }
    words_.push_back(std::move(word));
  }
}

bool SearchWords::Word::is_in(std::string_view other) const {
  if (letters.empty()) return has_ascii_word(other, text);
  return !is_ascii(other) && folded_letters(other).find(letters) != letters.npos;
}

bool SearchWords::Word::names_node(std::string_view nodes) {
  if (stem.empty() || nodes.find('[') == nodes.npos || !has_ascii_word(nodes, stem)) return false;
  const auto [known, is_new] = in_nodes.try_emplace(nodes.data(), false);
  if (!is_new) return known->second;
  const auto names = expand_hostlist(nodes).value_or(std::vector<std::string>());
  known->second = std::ranges::any_of(names, [&](const std::string& name) { return is_in(name); });
  return known->second;
}

bool SearchWords::Word::names_task(const JobLine& line) const {
  if (line.array == 0) return false;
  if (number == line.id) return true;
  if (array != line.array || line.tasks == 1) return false;
  const std::string_view list = line.array_label.substr(line.array_label.find('[') + 1);
  const auto tasks = IndexSet::parse(list.substr(0, list.find_first_of("%]")));
  return tasks && tasks->contains(task);
}

bool SearchWords::are_in(const JobLine& line) {
  return std::ranges::all_of(words_, [&](Word& word) {
    for (const std::string_view text :
         {line.name, line.user, line.account, line.partition, line.reason, line.nodes}) {
      if (word.is_in(text)) return true;
    }
    return word.is_in(line.label()) || word.names_task(line) || word.names_node(line.nodes);
  });
}

}  // namespace bulkhead::front::inline page
