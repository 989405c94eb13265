// A batch script, and the options in its #SBATCH lines.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "api/submit/option_draft.h"

namespace bulkhead::api::inline submit {

// From standard input if `path` is empty. CRLF line ends and a byte order mark are cleaned away.
tl::expected<std::string, OptionError> load_script(const std::string& path);
// The same checks and cleaning, for a text that came another way.
tl::expected<std::string, OptionError> accept_script(std::string_view text, std::string_view name);

// A #PBS or #BSUB line.
struct ForeignLine {
  bool is_lsf = false;
  std::vector<std::string> words;
  std::string place;
};

struct Directives {
  std::vector<GivenOption> options;
  std::vector<size_t> breaks;  // for each "hetjob" line, how many options came before it
  std::vector<std::string> warnings;
  std::vector<ForeignLine> foreign_lines;
};

// `name` is the script's, for messages.
tl::expected<Directives, OptionError> read_directives(std::string_view script,
                                                      std::string_view name);

}  // namespace bulkhead::api::inline submit
