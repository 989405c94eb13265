// The options and fields of the listing and control commands, for the pages that are made of them.
#pragma once

#include <string_view>
#include <vector>

#include "front/cli/listing/command_line.h"

namespace bulkhead {

struct CatalogueField {
  std::string_view name;
  char letter = 0;
  std::string_view gap;  // why it is blank, constant or refused; empty if it is supported
};

struct CatalogueList {
  std::string_view title;
  std::vector<CatalogueField> fields;
};

struct CatalogueEntry {
  std::string_view command;
  const CommandSyntax* syntax = nullptr;
  std::vector<CatalogueList> lists;
};

std::vector<CatalogueEntry> listing_catalogue();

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

// Each is defined beside its command.
CatalogueEntry sacct_catalogue();
CatalogueEntry scancel_catalogue();
CatalogueEntry scontrol_catalogue();
CatalogueEntry sdiag_catalogue();
CatalogueEntry seff_catalogue();
CatalogueEntry sinfo_catalogue();
CatalogueEntry sprio_catalogue();
CatalogueEntry squeue_catalogue();
CatalogueEntry sstat_catalogue();

}  // namespace bulkhead
