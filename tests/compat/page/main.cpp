// compatibility_page write|check DIFFERENCES PAGE: makes the page from the tables of options,
// fields and keys, or fails if it is out of date.
#include <algorithm>
#include <cstdio>
#include <fstream>
#include <map>
#include <string>
#include <vector>

#include "api/submit/option_table.h"
#include "base/files.h"
#include "base/text.h"
#include "config/load.h"
#include "front/cli/commands.h"

namespace bulkhead {
namespace {

constexpr std::string_view kCommand = "ninja -C build compatibility";

// The names that have one verdict, in the order in which the verdicts first came.
class VerdictTable {
 public:
  void add(std::string_view verdict, std::string_view reason, std::string_view name) {
    auto row = std::find_if(rows_.begin(), rows_.end(), [&](const Row& other) {
      return other.verdict == verdict && other.reason == reason;
    });
    if (row == rows_.end()) row = rows_.insert(row, {std::string(verdict), std::string(reason)});
    row->names += format("{}`{}`", row->names.empty() ? "" : ", ", name);
  }

  std::string text(std::string_view subject) {
    std::stable_sort(rows_.begin(), rows_.end(), [](const Row& a, const Row& b) {
      return std::pair(a.verdict != kSupported, a.verdict) <
             std::pair(b.verdict != kSupported, b.verdict);
    });
    std::string text = format("\n| {} | Support | Note |\n|---|---|---|\n", subject);
    for (const Row& row : rows_) {
      text += format("| {} | {} | {} |\n", cell(row.names), row.verdict, cell(row.reason));
    }
    return rows_.empty() ? "" : text;
  }

  static constexpr std::string_view kSupported = "supported";

 private:
  struct Row {
    std::string verdict;
    std::string reason;
    std::string names;
  };

  static std::string cell(std::string_view text) {
    std::string escaped;
    for (const char c : text) escaped += c == '|' ? "\\|" : std::string(1, c);
    return escaped;
  }

  std::vector<Row> rows_;
};

std::string spelling(std::string_view name, char letter) {
  return letter != 0 ? format("--{} (-{})", name, letter) : format("--{}", name);
}

std::string job_command_section(api::JobCommand command) {
  std::vector<const api::Option*> options = api::options_of(command);
  std::stable_sort(options.begin(), options.end(), [](const api::Option* a, const api::Option* b) {
    return std::string_view(a->name) < b->name;
  });
  VerdictTable flags;
  VerdictTable variables;
  for (const api::Option* option : options) {
    const bool honoured = option->support == api::OptionSupport::kHonoured;
    const std::string_view verdict = honoured ? VerdictTable::kSupported
                                     : option->support == api::OptionSupport::kIgnored
                                         ? "ignored, with a warning"
                                         : "refused";
    flags.add(verdict, honoured ? "" : option->help, spelling(option->name, option->letter));
    for (const std::string& name : api::variables_of(*option, command))
      variables.add(verdict, "", name);
  }
  return format("\n### {}\n{}{}", api::name_of(command), flags.text("Options"),
                variables.text("Variables"));
}

std::string syntax_table(const front::CommandSyntax& syntax) {
  VerdictTable flags;
  VerdictTable variables;
  for (const front::Flag& flag : syntax.flags) {
    flags.add(VerdictTable::kSupported, "", spelling(split(flag.names, ' ').front(), flag.letter));
    if (flag.variable != nullptr) variables.add(VerdictTable::kSupported, "", flag.variable);
  }
  for (const std::string_view name : split(syntax.unsupported, ' ')) {
    if (!name.empty()) flags.add("refused", "", spelling(name, 0));
  }
  return flags.text("Options") + variables.text("Variables");
}

std::string listing_section(const front::Command& command) {
  std::string text = format("\n### {}\n", command.name);
  text += syntax_table(*command.syntax);
  for (const front::CatalogueList& list :
       command.catalogue != nullptr ? command.catalogue() : front::Catalogue()) {
    VerdictTable fields;
    for (const front::CatalogueField& field : list.fields) {
      std::string name(field.name);
      if (field.letter != 0) {
        name = name.empty() ? format("%{}", field.letter) : format("{} (%{})", name, field.letter);
      }
      fields.add(field.gap.empty() ? VerdictTable::kSupported : "unsupported", field.gap, name);
    }
    text += fields.text(list.title);
  }
  return text;
}

std::string_view verdict_of(const KeyDescription& key) {
  if (key.support == KeySupport::kHonoured) return VerdictTable::kSupported;
  if (key.support == KeySupport::kNotNeeded) return "not needed";
  return "unsupported";
}

std::string key_sections() {
  std::vector<std::string_view> order;
  std::map<std::string_view, VerdictTable> sections;
  for (const KeyDescription& key : describe_keys()) {
    if (!sections.contains(key.section)) order.push_back(key.section);
    sections[key.section].add(verdict_of(key), key.reason, key.name);
  }
  std::string text;
  for (const std::string_view section : order) {
    text += format("\n### {}\n{}", section, sections[section].text("Keys"));
  }
  return text;
}

std::string page(std::string_view differences) {
  std::string text = format(
      "<!-- Made by `{}` from tests/compat/page/differences.md and the tables in src/. -->\n{}",
      kCommand, differences);
  text += "\n## Job options\n";
  for (const api::JobCommand command :
       {api::JobCommand::kSbatch, api::JobCommand::kSalloc, api::JobCommand::kSrun}) {
    text += job_command_section(command);
  }
  text += "\n## Other commands and their fields\n";
  for (const front::Command* command :
       {&front::kSqueueCommand, &front::kSinfoCommand, &front::kSacctCommand, &front::kSstatCommand,
        &front::kSprioCommand, &front::kSeffCommand, &front::kScancelCommand,
        &front::kScontrolCommand, &front::kSdiagCommand, &front::kSacctmgrCommand,
        &front::kSshareCommand, &front::kSreportCommand})
    text += listing_section(*command);
  return text +
         "\n## Configuration keys\n\nA supported key may still have values that are not. "
         "`bulkhead check FILE` judges a site's own.\n" +
         key_sections();
}

Result<> run(std::string_view verb, const std::string& source, const std::string& target) {
  BH_LET(const std::string differences, read_file(source));
  const std::string wanted = page(differences);
  if (verb == "write") {
    if (!(std::ofstream(target) << wanted << std::flush)) return fail("cannot write {}", target);
  } else if (read_file(target).value_or("") != wanted) {
    return fail("{} is out of date. To make it again: {}", target, kCommand);
  }
  return {};
}

}  // namespace
}  // namespace bulkhead

int main(int argc, char** argv) {
  if (argc != 4) {
    fputs("usage: compatibility_page write|check DIFFERENCES PAGE\n", stderr);
    return 2;
  }
  const auto outcome = bulkhead::run(argv[1], argv[2], argv[3]);
  if (!outcome) fprintf(stderr, "%s\n", outcome.error().message.c_str());
  return outcome ? 0 : 1;
}
