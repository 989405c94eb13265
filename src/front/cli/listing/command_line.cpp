#include "front/cli/listing/command_line.h"

#include <getopt.h>
#include <unistd.h>

#include <algorithm>
#include <deque>

#include "api/submit/getopt_table.h"
#include "api/views/selection.h"
#include "base/environment.h"
#include "base/spelling.h"
#include "base/text.h"
#include "front/console/console.h"

namespace bulkhead::front::inline cli {
namespace {

std::string_view main_name(const Flag& flag) { return flag.names.substr(0, flag.names.find(' ')); }

bool says_no(std::string_view value) {
  const std::string word = to_lower(value);
  return word == "0" || word == "f" || word == "false" || word == "no";
}

// With the two that every command has. -h is --help where it has no other meaning.
std::vector<Flag> all_flags(const CommandSyntax& syntax) {
  std::vector<Flag> flags(syntax.flags.begin(), syntax.flags.end());
  const bool h_is_taken = std::ranges::count(flags, 'h', &Flag::letter) != 0;
  flags.push_back({h_is_taken ? '\0' : 'h', "help usage", "", "show this text"});
  flags.push_back({'V', "version", "", "show the version of Slurm that this command follows"});
  return flags;
}

struct KnownFlags {
  std::vector<Flag> flags;  // those without help are not supported
  std::deque<std::string> names;
  api::GetoptTable table;

  explicit KnownFlags(const CommandSyntax& syntax) : flags(all_flags(syntax)) {
    for (const auto name : split_words(syntax.unsupported)) flags.push_back({0, name, "[]"});
    for (const Flag& flag : flags) {
      table.add_option(flag.letter, flag.argument);
      for (const std::string_view name : split_words(flag.names))
        table.add_name(names.emplace_back(name).c_str());
    }
  }
};

std::string flag_help(const Flag& flag) {
  std::string usage = flag.letter != 0 ? format("-{}, ", flag.letter) : "    ";
  usage.append("--").append(main_name(flag));
  if (api::argument_rule(flag.argument) == required_argument)
    usage.append("=").append(flag.argument);
  if (api::argument_rule(flag.argument) == optional_argument)
    usage.append("[=").append(flag.argument.substr(1));
  const std::string variable = flag.variable != nullptr ? format(" (${})", flag.variable) : "";
  return format("  {:<26} {}{}\n", usage, flag.help, variable);
}

// For a word that getopt_long has refused as unknown or ambiguous.
void suggest_option(const KnownFlags& known, std::string_view word) {
  if (!word.starts_with("--")) return;
  const std::vector<std::string_view> names(known.names.begin(), known.names.end());
  if (const auto meant = closest_word(word.substr(2, word.find('=') - 2), names))
    print_message(format("did you mean '--{}'?", *meant));
}

}  // namespace

std::string help_text(const CommandSyntax& syntax) {
  std::string text = format("Usage: {} [OPTION...]{}{}\n{}\n\n", command_name(),
                            syntax.operands.empty() ? "" : " ", syntax.operands, syntax.summary);
  for (const Flag& flag : all_flags(syntax)) text += flag_help(flag);
  return text + format("\nExample:\n  {}\n", syntax.example);
}

std::optional<std::string> CommandLine::value(std::string_view name) const {
  for (auto flag = flags.rbegin(); flag != flags.rend(); ++flag) {
    if (flag->name == name) return flag->value;
  }
  return std::nullopt;
}

bool CommandLine::was_typed(std::string_view name) const {
  return std::ranges::any_of(
      flags, [&](const Given& flag) { return flag.name == name && !flag.is_from_variable; });
}

std::string CommandLine::joined(std::string_view name) const {
  std::vector<std::string> values;
  for (const Given& flag : flags) {
    if (flag.name == name && !flag.value.empty()) values.push_back(flag.value);
  }
  return join(values, ",");
}

std::vector<std::string> CommandLine::list(std::string_view name) const {
  return api::comma_items(joined(name));
}

Result<CommandLine> read_command_line(const CommandSyntax& syntax, int argc, char** argv) {
  const KnownFlags known(syntax);
  // getopt_long reorders the words, and begins its messages with the first.
  std::vector<char*> words(argv, argv + argc);
  std::string name(command_name());
  words[0] = name.data();
  words.push_back(nullptr);

  CommandLine line{.words = {words.begin(), words.begin() + argc}};
  optind = 0;
  for (int code = 0; (code = known.table.next(argc, words.data())) != -1;) {
    if (code == '?') {
      if (optopt == 0) suggest_option(known, words[optind - 1]);
      return fail_bare(format("Try \"{} --help\" for more information", name));
    }
    const Flag& flag = known.flags[known.table.number_of(code)];
    if (flag.help.empty()) return fail("--{} is not supported", flag.names);
    line.flags.push_back({main_name(flag), optarg != nullptr ? optarg : ""});
  }
  line.operands.assign(words.begin() + optind, words.begin() + argc);
  if (syntax.operands.empty() && !line.operands.empty())
    return fail("Unrecognized argument: {}", line.operands.front());
  for (const Flag& flag : syntax.flags) {
    if (flag.variable == nullptr || line.has(main_name(flag))) continue;
    std::string value = get_variable(flag.variable).value_or("");
    if (value.empty() || (flag.argument.empty() && says_no(value))) continue;
    line.flags.push_back({main_name(flag), std::move(value), true});
  }
  return line;
}

std::vector<std::pair<std::string_view, std::string>> option_values(const CommandSyntax& syntax,
                                                                    const CommandLine& line) {
  std::vector<std::pair<std::string_view, std::string>> values;
  for (const Flag& flag : syntax.flags) {
    const std::string_view name = main_name(flag);
    std::string value = line.value(name).value_or("(null)");
    if (flag.argument.empty()) value = line.has(name) ? "true" : "false";
    if (name == "verbose")
      value = std::to_string(std::ranges::count(line.flags, name, &CommandLine::Given::name));
    values.emplace_back(name, std::move(value));
  }
  return values;
}

int run_with_flags(const CommandSyntax& syntax, int argc, char** argv,
                   Result<> (*run)(const CommandLine&)) {
  const Result<> outcome = [&]() -> Result<> {
    BH_LET(const CommandLine line, read_command_line(syntax, argc, argv));
    if (line.has("help")) return finish_with(help_text(syntax));
    return line.has("version") ? finish_with(slurm_version_line()) : run(line);
  }();
  if (outcome) return 0;
  if (!outcome.error().message.empty()) print_error("{}", outcome.error().message);
  return 1;
}

Result<> finish_with(std::string_view text) {
  print(text);
  return {};
}

Failure fail_bare(std::string_view text) {
  print_bare_error(text);
  return already_reported();
}

}  // namespace bulkhead::front::inline cli
