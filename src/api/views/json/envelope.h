// What all of Slurm's documents share: the closing members and the odd numbers.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "api/views/json/document.h"
#include "model/replies.h"

namespace bulkhead::api::inline views {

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
// The same for numbers, for amounts that are not set, and for lists.
void write_zeros(Document& out, std::string_view paths);
void write_unset(Document& out, std::string_view paths);
void write_empty_lists(Document& out, std::string_view paths);

}  // namespace bulkhead::api::inline views
