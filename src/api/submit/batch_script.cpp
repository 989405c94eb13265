#include "api/submit/batch_script.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstring>
#include <utility>

#include "base/environment.h"
#include "base/fd.h"
#include "base/files.h"
#include "base/text.h"

namespace bulkhead::api::inline submit {
namespace {

constexpr std::string_view kMark = "#SBATCH";
constexpr std::string_view kNoBreakSpace = "\u00A0";

// As in Slurm, a bare name that is not here is looked for in PATH.
std::string find_script(const std::string& path) {
  if (path.find('/') != path.npos || exists(path)) return path;
  const std::string folders = get_variable("PATH").value_or("");
  for (const std::string_view folder : split(folders, ':')) {
    std::string candidate = resolve_path(folder, path);
    if (!folder.empty() && exists(candidate)) return candidate;
  }
  return path;
}

tl::unexpected<OptionError> script_too_large(std::string_view name) {
  return request_error("{}: a batch script may have at most {} MB", name, kLargestScript >> 20);
}

Result<std::string> read_script_text(const std::string& path) {
  if (path.empty()) return read_all(STDIN_FILENO, kLargestScript);
  BH_LET(const Fd file, open_file(find_script(path), O_RDONLY));
  return read_all(file.get(), kLargestScript);
}

// Splits at blanks, minding quotes and backslashes, up to a comment. Nothing is expanded.
tl::expected<std::vector<std::string>, OptionError> split_directive(std::string_view text) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (size_t i = 0; i < text.size() && (quote != 0 || text[i] != '#'); ++i) {
    const char c = text[i];
    if (quote == 0 && text.substr(i).starts_with(kNoBreakSpace))
      return option_error("the line has a no-break space (U+00A0); type a plain one");
    if (quote == 0 && (c == ' ' || c == '\t')) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (c == '\\' && i + 1 < text.size()) {
      words.back() += text[++i];
    } else if (c == quote) {
      quote = 0;
    } else if (quote == 0 && (c == '"' || c == '\'')) {
      quote = c;
    } else {
      words.back() += c;
    }
  }
  if (quote != 0) return option_error("a {} is not closed", quote);
  return words;
}

bool looks_like_a_variable(const GivenOption& given) {
  const std::string_view name = given.option->name;
  return name != "comment" && name != "wrap" && given.value.find('$') != std::string::npos;
}

Applied read_directive(std::string_view text, const std::string& place, Directives& directives) {
  BH_LET(const auto words, split_directive(text));
  ScannedWords scanned;
  BH_TRY(scan_words(JobCommand::kSbatch, words, scanned));
  if (!scanned.rest.empty()) {
    const std::string& word = scanned.rest.front();
    if (equals_ignoring_case(word, "hetjob") || equals_ignoring_case(word, "packjob")) {
      if (words.size() > 1) return option_error("{} must have an #SBATCH line of its own", word);
      directives.breaks.push_back(directives.options.size());
      return {};
    }
    return option_error("Invalid directive found in batch script: {} ({})", word,
                        scanned.options.empty() ? "an option starts with \"-\""
                                                : "put a value with spaces in quotes");
  }
  for (GivenOption& given : scanned.options) {
    if (std::string_view(given.option->name) == "wrap")
      return option_error("--wrap cannot be used in a script");
    if (looks_like_a_variable(given)) {
      directives.warnings.push_back(
          format("{}: \"{}\" is taken literally: nothing in an #SBATCH line is expanded", place,
                 given.value));
    }
    given.source = OptionSource::kScript;
    given.place = place;
    directives.options.push_back(std::move(given));
  }
  return {};
}

void note_foreign_line(std::string_view line, const std::string& place, Directives& directives) {
  const bool is_lsf = line.starts_with("#BSUB");
  auto words = split_directive(line.substr(is_lsf ? strlen("#BSUB") : strlen("#PBS")));
  if (!words) return directives.warnings.push_back(place + ": ignored: " + words.error().message);
  directives.foreign_lines.push_back({is_lsf, std::move(*words), place});
}

// "# SBATCH -n 2", "#sbatch -n 2" or an indented line. "##SBATCH" is switched off on purpose.
bool is_misspelt_directive(std::string_view comment) {
  comment = trim(comment.substr(1));
  const size_t size = kMark.size() - 1;
  return equals_ignoring_case(comment.substr(0, size), kMark.substr(1)) &&
         trim(comment.substr(size)).starts_with('-');
}

}  // namespace

tl::expected<std::string, OptionError> load_script(const std::string& path) {
  const std::string name = path.empty() ? "standard input" : path;
  const auto text = read_script_text(path);
  if (!text && text.error().system_code == EFBIG) return script_too_large(name);
  if (!text)
    return request_error("Unable to open file {}: {}", name, strerror(text.error().system_code));
  return accept_script(*text, name);
}

tl::expected<std::string, OptionError> accept_script(std::string_view text, std::string_view name) {
  if (text.size() > kLargestScript) return script_too_large(name);
  std::string script = clean_line_ends(text);
  if (trim(script).empty()) return request_error("Batch script is empty!");
  if (script.find('\0') != script.npos) {
    return request_error(
        "{} has NUL characters: save it as UTF-8 text, or use --wrap to run a program", name);
  }
  if (!script.starts_with("#!")) {
    return request_error(
        "{} does not look like a batch script: its first line must name an "
        "interpreter, as in #!/bin/sh",
        name);
  }
  return script;
}

tl::expected<Directives, OptionError> read_directives(std::string_view script,
                                                      std::string_view name) {
  Directives directives;
  size_t number = 0;
  size_t first_command = 0;
  for (const std::string_view line : split(script, '\n')) {
    ++number;
    const auto place = [&] { return format("{}:{}", name, number); };
    const std::string_view text = trim(line);
    if (text.empty()) continue;
    if (text[0] != '#') {
      if (first_command == 0) first_command = number;
      // Lines in a here-document are for another script.
      if (text.find("<<") != text.npos) break;
    } else if (line.starts_with("#PBS") || line.starts_with("#BSUB")) {
      note_foreign_line(line, place(), directives);
    } else if (first_command != 0) {
      if (!line.starts_with(kMark)) continue;
      directives.warnings.push_back(
          format("{}: #SBATCH lines after the first command (line {}) are ignored", place(),
                 first_command));
      break;
    } else if (line.starts_with(kMark)) {
      Applied read = read_directive(line.substr(kMark.size()), place(), directives);
      if (!read) return option_error("{}: {}", place(), read.error().message);
    } else if (is_misspelt_directive(text)) {
      directives.warnings.push_back(
          format("{}: ignored, as the line does not start with exactly #SBATCH", place()));
    }
  }
  return directives;
}

}  // namespace bulkhead::api::inline submit
