// --json and --yaml.
#pragma once

#include "api/views/job_row.h"
#include "api/views/json/envelope.h"
#include "front/cli/listing/command_line.h"
#include "front/console/console.h"

namespace bulkhead::front::inline cli {

inline constexpr Flag kJsonFlag = {0, "json", "[PARSER]", "print JSON, as Slurm's v0.0.43 does"};
inline constexpr Flag kYamlFlag = {0, "yaml", "[PARSER]", "print the same as YAML"};

inline bool wants_document(const CommandLine& line) { return line.has("json") || line.has("yaml"); }

// Fails if the option names a parser whose documents differ much from ours.
Result<api::Document> open_document(const CommandLine& line);
// Adds meta, errors and warnings, and prints the rest.
void finish_document(api::Document& document, const CommandLine& line, std::string_view cluster);

// Prints one object of the list that is open.
template <class Item, class Write>
void print_item(api::Document& document, const Item& item, Write write) {
  // Half of what a pipe holds, so that its reader works while the next piece is written.
  constexpr size_t kPiece = 32 << 10;
  document.object("", [&] { write(document, item); });
  if (const std::string_view piece = document.take_piece(kPiece); !piece.empty()) print(piece);
}

// A whole document around one list.
template <class Items, class Write>
Result<> print_list(const CommandLine& line, const ClusterView& cluster, std::string_view name,
                    const Items& items, Write write, std::string_view unset_amounts = "") {
  BH_LET(api::Document document, open_document(line));
  document.open_list(name);
  for (const auto& item : items) print_item(document, item, write);
  document.close();
  api::write_unset(document, unset_amounts);
  api::write_amount(document, "last_update", cluster.now);
  finish_document(document, line, cluster.name);
  return {};
}

Result<> print_queue_document(const CommandLine& line, const api::RowContext& context,
                              const std::vector<api::JobRow>& rows, bool of_steps);

}  // namespace bulkhead::front::inline cli
