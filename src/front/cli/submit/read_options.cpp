#include "front/cli/submit/read_options.h"

#include "api/submit/context.h"
#include "api/submit/mpi_choice.h"
#include "api/submit/option_draft.h"
#include "front/console/console.h"

namespace bulkhead {
namespace {

void list_options(const std::vector<GivenOption>& given) {
  for (const GivenOption& entry : given) {
    if (find_given(given, entry.option->name) != &entry) continue;
    print_message(format("--{}{}{} (from {})", entry.option->name, entry.value.empty() ? "" : "=",
                         entry.value, entry.place.empty() ? "the command line" : entry.place));
  }
}

tl::unexpected<int> report(JobCommand command, const OptionError& error) {
  if (error.in_syntax) {
    print_message(error.message);
    print_bare_error(format("Try \"{} --help\" for more information", name_of(command)));
  } else {
    print_error("{}", error.message);
  }
  return tl::unexpected(error.status);
}

}  // namespace

tl::expected<JobOptions, int> read_job_options(JobCommand command, int argc, char** argv) {
  ScannedWords typed;
  const Applied scanned = scan_words(command, {argv + 1, argv + argc}, typed);
  if (find_given(typed.options, "help") != nullptr ||
      find_given(typed.options, "usage") != nullptr) {
    print(help_text(command));
    return tl::unexpected(0);
  }
  if (find_given(typed.options, "version") != nullptr) {
    print_slurm_version();
    return tl::unexpected(0);
  }
  if (const GivenOption* mpi = find_given(typed.options, "mpi");
      mpi != nullptr && mpi->value == "list") {
    print(list_mpi_types());
    return tl::unexpected(0);
  }
  if (!scanned) return report(command, scanned.error());
  std::vector<GivenOption> given;
  auto options = gather_options(command, std::move(typed), given);
  if (!options) return report(command, options.error());
  if (options->verbosity > 0) list_options(given);
  if (!options->quiet && errors_go_to_terminal()) {
    for (const std::string& note : options->submit.spec.notes) print_message("warning: " + note);
  }
  if (const Result<> filled = fill_submit_context(*options, {argv, argv + argc}); !filled)
    return report(command, {filled.error().message, 1});
  return std::move(*options);
}

}  // namespace bulkhead
