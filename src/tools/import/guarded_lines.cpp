#include "tools/import/guarded_lines.h"

#include <utility>
#include <vector>

#include "base/text.h"

namespace bulkhead::tools::inline importer {
namespace {

// No header names a field twice.
std::string delimiter_in(std::string_view header) {
  const std::vector<std::string_view> parts = split(header, '|');
  const bool is_guarded = parts.size() >= 5 && !parts[1].empty() && parts[1] == parts[3];
  return is_guarded ? '|' + std::string(parts[1]) + '|' : "";
}

}  // namespace

std::optional<std::string> GuardedLines::take(std::string_view line) {
  const bool is_header = !delimiter_;
  if (is_header) delimiter_ = delimiter_in(line);
  if (delimiter_->empty() || (line.empty() && record_.empty())) return std::string(line);
  if (!record_.empty()) record_ += ' ';
  for (size_t at = 0; (at = line.find(*delimiter_)) != std::string_view::npos;) {
    record_.append(line.substr(0, at)) += '|';
    line.remove_prefix(at + delimiter_->size());
    ++delimiters_in_record_;
  }
  record_ += line;
  if (is_header) delimiters_in_header_ = delimiters_in_record_;
  if (delimiters_in_record_ < delimiters_in_header_) return std::nullopt;
  delimiters_in_record_ = 0;
  return std::exchange(record_, {});
}

}  // namespace bulkhead::tools::inline importer
