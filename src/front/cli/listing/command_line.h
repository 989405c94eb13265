// Reads the options of the listing and control commands, and writes their --help, from a table.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace bulkhead::front::inline cli {

struct Flag {
  char letter = 0;
  std::string_view names;     // "users user": the first is the one to ask for, the rest are aliases
  std::string_view argument;  // empty if it takes none, in brackets if it is optional
  std::string_view help;
  const char* variable = nullptr;  // stands in when the option is not given
};

// The options about federations that mean nothing where there is one cluster.
inline constexpr Flag kLocalFlag = {0, "local federation", "", "only this cluster, as always"};

struct CommandSyntax {
  std::string_view operands;
  std::string_view summary;
  std::string_view example;
  std::span<const Flag> flags;
  std::string_view unsupported;  // Slurm's other long options, to be refused by name
};

struct CommandLine {
  struct Given {
    std::string_view name;
    std::string value;
    bool is_from_variable = false;
  };
  std::vector<Given> flags;
  std::vector<std::string> operands;
  std::vector<std::string> words;  // all of it, as typed

  bool has(std::string_view name) const { return value(name).has_value(); }
  bool was_typed(std::string_view name) const;
  // The last one wins.
  std::optional<std::string> value(std::string_view name) const;
  // Every value, joined by commas.
  std::string joined(std::string_view name) const;
  // The items of joined() that are not empty.
  std::vector<std::string> list(std::string_view name) const;
};

// An error without a message has been reported already.
Result<CommandLine> read_command_line(const CommandSyntax& syntax, int argc, char** argv);

std::string help_text(const CommandSyntax& syntax);

// For -v: each option's name and value. An option that takes no value is true or false, and
// "verbose" is how often it was given.
std::vector<std::pair<std::string_view, std::string>> option_values(const CommandSyntax& syntax,
                                                                    const CommandLine& line);

// A whole main(): answers --help and --version, else calls `run` and reports its error.
int run_with_flags(const CommandSyntax& syntax, int argc, char** argv,
                   Result<> (*run)(const CommandLine&));

// Prints the last of a command's output, and succeeds.
Result<> finish_with(std::string_view text);
inline Failure already_reported() { return Failure(Error{}); }
// Prints a message that Slurm prints without the command's name.
Failure fail_bare(std::string_view text);

}  // namespace bulkhead::front::inline cli
