#include "config/lines.h"

#include <algorithm>
#include <optional>

#include "base/files.h"
#include "base/scanning.h"
#include "base/text.h"
#include "config/values.h"

namespace bulkhead::inline config {
namespace {

constexpr std::string_view kBlank = " \t";
constexpr size_t kLongestQuotation = 60;

std::string_view leading_key(std::string_view text) {
  const auto ends_key = [](unsigned char c) { return isalnum(c) == 0 && c != '_'; };
  return {text.begin(), std::find_if(text.begin(), text.end(), ends_key)};
}

std::string without_comment(std::string_view line) {
  std::string kept;
  bool quoted = false;
  for (size_t i = 0; i < line.size() && (quoted || line[i] != '#'); ++i) {
    if (line.substr(i).starts_with("\\#")) ++i;
    if (line[i] == '"') quoted = !quoted;
    kept += line[i];
  }
  kept.erase(kept.find_last_not_of(" \t\r") + 1);
  return kept;
}

Result<std::string> take_value(std::string_view& text) {
  if (!take_prefix(text, "\"")) return std::string(take_until(text, kBlank));
  std::string value(take_until(text, "\""));
  if (!take_prefix(text, "\"")) return fail("a quotation mark is not closed");
  return value;
}

// Spaces around "=" are allowed, yet in "Nodes= Default=YES" the first value is empty.
bool value_is_left_out(std::string_view after_sign) {
  const std::string_view next = trim(after_sign);
  return next.data() != after_sign.data() && next.substr(leading_key(next).size()).starts_with('=');
}

Result<> check_characters(std::string_view line) {
  if (line.find("{{") != line.npos || line.find("{%") != line.npos ||
      line.find("<%") != line.npos) {
    return fail("\"{}\" is from a template that has not been filled in",
                line.substr(0, kLongestQuotation));
  }
  if (line.find("\u00A0") != line.npos) return fail("a no-break space (U+00A0); type a plain one");
  if (line.find("=\u201C") != line.npos) return fail("a curly quotation mark (U+201C); type \"");
  return {};
}

Result<std::vector<Assignment>> parse_assignments(std::string_view text) {
  BH_TRY(check_characters(text));
  std::vector<Assignment> assignments;
  while (!(text = trim(text)).empty()) {
    const std::string_view key = leading_key(text);
    const std::string_view rest = trim(text.substr(key.size()));
    if (key.empty() || !rest.starts_with('=')) {
      return fail("expected KEY=VALUE, found \"{}\"", text.substr(0, kLongestQuotation));
    }
    text = rest.substr(1);
    std::string value;
    if (assignments.empty() || !value_is_left_out(text)) {
      text = trim(text);
      BH_LET(value, take_value(text));
    }
    assignments.push_back({std::string(key), std::move(value)});
  }
  return assignments;
}

std::optional<std::string_view> included_name(std::string_view line) {
  const std::string_view word = line.substr(0, line.find_first_of(kBlank));
  if (!equals_ignoring_case(word, "include")) return std::nullopt;
  std::string_view name = trim(line.substr(word.size()));
  if (name.size() >= 2 && name.front() == '"' && name.back() == '"') {
    name = name.substr(1, name.size() - 2);
  }
  return name;
}

constexpr std::string_view kSecretKeys =
    "PostgresConnection AccountingStoragePass DefaultStoragePass JobCompPass SchedulerAuth";
// Their values are names and remarks, which the commands show to everyone.
constexpr std::string_view kDescribingKeys = "NodeName DownNodes NodeSet PartitionName";

// As in "https://user:word@host/path".
bool has_url_credentials(std::string_view value) {
  for (size_t at = 0; (at = value.find("://", at)) != value.npos;) {
    at += 3;
    if (value.substr(at, value.find('/', at) - at).find('@') != value.npos) return true;
  }
  return false;
}

// As in "sasl.password=word" or "?api_key=word".
bool has_secret_parameter(std::string_view value) {
  constexpr std::string_view kEndings[] = {
      "password=", "passwd=", "passphrase=", "secret=", "token=", "apikey=", "api_key="};
  const std::string text = to_lower(value);
  return std::ranges::any_of(
      kEndings, [&](std::string_view ending) { return text.find(ending) != text.npos; });
}

bool is_secret(const Assignment& assignment) {
  return is_one_of(assignment.key, kSecretKeys) || has_url_credentials(assignment.value) ||
         has_secret_parameter(assignment.value);
}

std::string spell_value(std::string_view value) {
  std::string text;
  for (const char each : value) text += each == '#' ? "\\#" : std::string(1, each);
  const auto is_plain = [](unsigned char each) { return isgraph(each) != 0 && each != '\\'; };
  const bool is_one_word = !value.empty() && std::ranges::all_of(value, is_plain);
  return is_one_word || value.find('"') != value.npos ? text : format("\"{}\"", text);
}

// The line again, for hosts that fetch it, where every user can read it. Empty if nothing is left.
std::string write_without_secrets(const ConfigLine& line) {
  const bool describes = is_one_of(line.assignments.front().key, kDescribingKeys);
  std::vector<std::string> words;
  for (const Assignment& assignment : line.assignments) {
    if (describes || !is_secret(assignment))
      words.push_back(format("{}={}", assignment.key, spell_value(assignment.value)));
  }
  return words.empty() ? "" : join(words, " ") + "\n";
}

class LineReader {
 public:
  explicit LineReader(std::vector<ConfigCopy>& copies) : copies_(copies) {}

  Result<> read_text(const std::string& path, std::string_view raw, int depth) {
    if (raw.find('\0') != raw.npos) {
      return fail("{}:1: this is not plain text; if it is UTF-16, save it as UTF-8", path);
    }
    const size_t copy = copies_.size();
    copies_.push_back({name_copy(path, depth > 0)});
    std::string text = clean_line_ends(raw);
    std::replace(text.begin(), text.end(), '\r', '\n');  // else one comment could hide the rest
    const std::vector<std::string_view> rows = split(text, '\n');
    for (size_t next = 0; next < rows.size();) {
      const std::string place = format("{}:{}", path, next + 1);
      std::string line = without_comment(rows[next++]);
      while (line.ends_with('\\')) {
        line.pop_back();
        if (next < rows.size()) line += without_comment(rows[next++]);
      }
      if (const auto name = included_name(trim(line))) {
        const size_t included = copies_.size();
        BH_TRY(include(parent_of(path), std::string(*name), place, depth + 1));
        copies_[copy].text += format("Include {}\n", copies_[included].name);
      } else {
        BH_TRY(add_line(line, place, copies_[copy]));
      }
    }
    return {};
  }

  std::vector<ConfigLine> take_lines() { return std::move(lines_); }

 private:
  std::string name_copy(const std::string& path, bool is_included) const {
    if (copies_.empty()) return "slurm.conf";
    std::string name(base_name(path));
    if (!is_included) return name;
    const auto is_named = [&](const ConfigCopy& other) { return other.name == name; };
    // These would be read once more, for lying beside slurm.conf.
    while (is_one_of(name, "cgroup.conf gres.conf bulkhead.conf plugstack.conf programs") ||
           std::ranges::any_of(copies_, is_named)) {
      name = format("{}.{}", copies_.size(), name);
    }
    return name;
  }

  Result<> add_line(std::string_view line, const std::string& place, ConfigCopy& copy) {
    auto assignments = parse_assignments(line);
    if (!assignments) return fail("{}: {}", place, assignments.error().message);
    for (const Assignment& assignment : *assignments) {
      if (equals_ignoring_case(assignment.key, "ClusterName"))
        cluster_ = to_lower(assignment.value);
    }
    if (assignments->empty()) return {};
    lines_.push_back({place, std::move(*assignments)});
    copy.text += write_without_secrets(lines_.back());
    return {};
  }

  Result<> include(const std::string& folder, std::string name, const std::string& place,
                   int depth) {
    if (name.empty()) return fail("{}: Include names no file", place);
    if (depth > kDeepestInclude) {
      return fail("{}: includes are nested more than {} deep; does a file include itself?", place,
                  kDeepestInclude);
    }
    if (++includes_ > kMostIncludes) return fail("{}: more than {} includes", place, kMostIncludes);
    if (const size_t mark = name.find("%c"); mark != name.npos) name.replace(mark, 2, cluster_);
    const std::string path = resolve_path(folder, name);
    const auto text = read_file(path);
    if (!text) return fail("{}: {}", place, text.error().message);
    return read_text(path, *text, depth);
  }

  std::vector<ConfigLine> lines_;
  std::vector<ConfigCopy>& copies_;
  std::string cluster_;  // for %c
  int includes_ = 0;
};

}  // namespace

Result<std::vector<ConfigLine>> read_config_lines(const std::string& path,
                                                  std::vector<ConfigCopy>* copies) {
  BH_LET(const std::string text, read_file(path));
  std::vector<ConfigCopy> unwanted;
  LineReader reader(copies != nullptr ? *copies : unwanted);
  BH_TRY(reader.read_text(path, text, 0));
  return reader.take_lines();
}

}  // namespace bulkhead::inline config
