// What all of Slurm's documents share: the options, the closing members and the odd numbers.
#pragma once

#include <optional>
#include <string_view>

#include "api/views/json/document.h"
#include "front/cli/listing/command_line.h"
#include "front/console/console.h"
#include "model/replies.h"

namespace bulkhead {

inline constexpr Flag kJsonFlag = {0, "json", "[PARSER]", "print JSON, as Slurm's v0.0.43 does"};
inline constexpr Flag kYamlFlag = {0, "yaml", "[PARSER]", "print the same as YAML"};

inline bool wants_document(const CommandLine& line) { return line.has("json") || line.has("yaml"); }

struct DocumentOrigin {
  std::string_view plugin;
  std::string_view parser;
  std::string_view source;
  std::string_view user;
  std::string_view group;
  std::vector<std::string> command;
  std::string_view cluster;
};

void write_meta(Document& out, const DocumentOrigin& origin);

// Fails if the option names a parser whose documents differ much from ours.
Result<Document> open_document(const CommandLine& line);
// Adds meta, errors and warnings, and prints the rest.
void finish_document(Document& document, const CommandLine& line, std::string_view cluster);

// A number that may be unset or infinite: {set, infinite, number}.
void write_amount(Document& out, std::string_view path, std::optional<int64_t> amount);
// Where no amount means no limit.
void write_limit(Document& out, std::string_view path, std::optional<int64_t> limit);
void write_minutes(Document& out, std::string_view path, std::optional<uint32_t> minutes);
// For the model's counts in which 0 is "not given".
inline std::optional<int64_t> unless_zero(int64_t count) {
  return count != 0 ? std::optional(count) : std::nullopt;
}
// Empty texts at these paths, for features that do not exist here and that readers expect.
void write_blanks(Document& out, std::string_view paths);

// Prints one object of the list that is open.
template <class Item, class Write>
void print_item(Document& document, const Item& item, Write write) {
  document.open_object();
  write(document, item);
  document.close();
  print(document.take());
}

// A whole document around one list.
template <class Items, class Write>
Result<> print_list(const CommandLine& line, const ClusterView& cluster, std::string_view name,
                    const Items& items, Write write) {
  BH_LET(Document document, open_document(line));
  document.open_list(name);
  for (const auto& item : items) print_item(document, item, write);
  document.close();
  write_amount(document, "last_update", cluster.now);
  finish_document(document, line, cluster.name);
  return {};
}

}  // namespace bulkhead
