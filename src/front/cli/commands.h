// Slurm's commands, each described once for main() and for the compatibility page.
#pragma once

#include <string_view>
#include <vector>

#include "front/cli/listing/command_line.h"

namespace bulkhead::front::inline cli {

struct CatalogueField {
  std::string_view name;
  char letter = 0;
  std::string_view gap;  // why it is blank, constant or refused; empty if it is supported
};

struct CatalogueList {
  std::string_view title;
  std::vector<CatalogueField> fields;
};

// Of a table of fields, verbs or keys.
template <class Entries>
CatalogueList catalogue_list(std::string_view title, const Entries& entries) {
  CatalogueList list{title};
  for (const auto& entry : entries) {
    if (entry.name.starts_with('#')) continue;  // only a key to sort by
    CatalogueField& field = list.fields.emplace_back(CatalogueField{entry.name});
    if constexpr (requires { entry.letter; }) field = {entry.name, entry.letter, entry.gap};
  }
  return list;
}

using Catalogue = std::vector<CatalogueList>;

struct Command {
  std::string_view name;
  const CommandSyntax* syntax = nullptr;
  Result<> (*run)(const CommandLine&) = nullptr;
  Catalogue (*catalogue)() = nullptr;
  // For one that reads its own words, or has more exit statuses than success and failure.
  int (*main)(int argc, char** argv) = nullptr;
};

extern const Command kSacctCommand, kSacctmgrCommand, kSallocCommand, kSattachCommand,
    kSbatchCommand, kSbcastCommand, kScancelCommand, kScontrolCommand, kSdiagCommand, kSeffCommand,
    kSinfoCommand, kSprioCommand, kSqueueCommand, kSreportCommand, kSrunCommand, kSshareCommand,
    kSstatCommand;

}  // namespace bulkhead::front::inline cli
