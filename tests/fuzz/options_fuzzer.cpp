// The input is a command line, one word a line, which sbatch, salloc and srun each read.
#include "api/submit/option_draft.h"
#include "base/text.h"
#include "input.h"

namespace bulkhead {
namespace {

// Such an option could name any file of the machine, or one that blocks its reader.
bool reads_a_file(const api::GivenOption& given) {
  const std::string_view name = given.option->name;
  return name == "nodefile" || name == "export-file" ||
         ((name == "nodelist" || name == "exclude") && given.value.find('/') != std::string::npos);
}

}  // namespace

void fuzz(std::string_view input) {
  if (expands_slowly(input)) return;
  input = input.substr(0, input.find('\0'));
  std::vector<std::string> words;
  for (const std::string_view word : split(input, '\n')) words.emplace_back(word);
  for (const api::JobCommand command :
       {api::JobCommand::kSbatch, api::JobCommand::kSalloc, api::JobCommand::kSrun}) {
    api::ScannedWords scanned;
    api::OptionDraft draft{.command = command};
    api::Applied read = api::scan_words(command, words, scanned);
    std::erase_if(scanned.options, reads_a_file);
    if (read) read = api::apply_options(draft, scanned.options);
    require(read || (!read.error().message.empty() && read.error().status != 0),
            "a refusal has a message and a status");
  }
}

}  // namespace bulkhead
