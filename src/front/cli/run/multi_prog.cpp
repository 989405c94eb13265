#include "front/cli/run/multi_prog.h"

#include <utility>

#include "base/text.h"

namespace bulkhead::front::inline cli {
namespace {

using Words = std::vector<std::string>;

constexpr size_t kLargestCommands = size_t{64} << 20;

Result<Words> expand_command(std::string_view text, uint32_t task, uint32_t offset) {
  Words words;
  bool in_word = false;
  bool is_quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    const char next = i + 1 < text.size() ? text[i + 1] : '\0';
    if (!is_quoted && (c == ' ' || c == '\t')) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (c == '\'') {
      is_quoted = !is_quoted;
    } else if (!is_quoted && c == '\\' && next != '\0') {
      words.back() += text[++i];
    } else if (!is_quoted && c == '%' && (next == 't' || next == 'o')) {
      words.back() += std::to_string(text[++i] == 't' ? task : offset);
    } else {
      words.back() += c;
    }
  }
  if (is_quoted) return fail("a ' is not closed");
  if (words.empty()) return fail("no program follows the tasks");
  return words;
}

class ProgramTable {
 public:
  explicit ProgramTable(uint32_t tasks) : programs_(tasks) {}

  Result<> read_line(std::string_view line) {
    const std::string_view list = line.substr(0, line.find_first_of(" \t"));
    command_ = line.substr(list.size());
    offset_ = 0;
    if (list == "*") {
      for (uint32_t task = 0; task < programs_.size(); ++task) {
        offset_ = task;
        if (programs_[task].empty()) BH_TRY(assign(task));
      }
      return {};
    }
    for (const std::string_view range : split(list, ',')) BH_TRY(read_range(range));
    return {};
  }

  std::vector<Words> take() { return std::move(programs_); }

 private:
  Result<> read_range(std::string_view range) {
    const size_t dash = range.find('-');
    const auto first = parse_number<uint32_t>(range.substr(0, dash));
    const auto last = dash == range.npos ? first : parse_number<uint32_t>(range.substr(dash + 1));
    if (!first || !last || *last < *first)
      return fail("Invalid task range specification ({})", range);
    if (*last >= programs_.size()) return fail("Invalid task id, {} >= ntasks", *last);
    for (uint32_t task = *first; task <= *last; ++task) {
      if (!programs_[task].empty()) return fail("duplicate record for task {}", task);
      BH_TRY(assign(task));
    }
    return {};
  }

  Result<> assign(uint32_t task) {
    size_ += command_.size();
    if (size_ > kLargestCommands)
      return fail("the tasks' commands take more than {} MB", kLargestCommands >> 20);
    BH_LET(programs_[task], expand_command(command_, task, offset_++));
    return {};
  }

  std::vector<Words> programs_;
  std::string_view command_;
  uint32_t offset_ = 0;
  size_t size_ = 0;
};

}  // namespace

Result<std::vector<Words>> parse_task_programs(std::string_view text, std::string_view name,
                                               uint32_t tasks) {
  const std::string clean = clean_line_ends(text) + "\n";
  ProgramTable table(tasks);
  std::string joined;
  size_t number = 0;
  for (const std::string_view line : split(clean, '\n')) {
    ++number;
    if (joined.empty() && trim(line).starts_with('#')) continue;
    joined += line;
    if (line.ends_with('\\')) {
      joined.pop_back();
      continue;
    }
    const std::string whole = std::exchange(joined, {});
    if (trim(whole).empty()) continue;
    if (const Result<> read = table.read_line(trim(whole)); !read)
      return fail("Line {} of configuration file {} invalid: {}", number, name,
                  read.error().message);
  }
  std::vector<Words> programs = table.take();
  for (uint32_t task = 0; task < tasks; ++task) {
    if (programs[task].empty())
      return fail("Configuration file {} invalid, no record for task id {}", name, task);
  }
  return programs;
}

}  // namespace bulkhead::front::inline cli
