#include "front/cli/submit/read_options.h"

#include "api/submit/context.h"
#include "api/submit/mpi_choice.h"
#include "api/submit/option_draft.h"
#include "front/console/console.h"

namespace bulkhead::front::inline cli {
namespace {

void list_options(const std::vector<api::GivenOption>& given) {
  for (const api::GivenOption& entry : given) {
    if (api::find_given(given, entry.option->name) != &entry) continue;
    print_message(format("--{}{}{} (from {})", entry.option->name, entry.value.empty() ? "" : "=",
                         entry.value, entry.place.empty() ? "the command line" : entry.place));
  }
}

tl::unexpected<int> report(api::JobCommand command, const api::OptionError& error) {
  if (error.in_syntax) {
    print_message(error.message);
    print_bare_error(format("Try \"{} --help\" for more information", api::name_of(command)));
  } else {
    print_error("{}", error.message);
  }
  return tl::unexpected(error.status);
}

}  // namespace

tl::expected<api::JobOptions, int> read_job_options(api::JobCommand command, int argc,
                                                    char** argv) {
  api::ScannedWords typed;
  const api::Applied scanned = api::scan_words(command, {argv + 1, argv + argc}, typed);
  if (api::find_given(typed.options, "help") != nullptr ||
      api::find_given(typed.options, "usage") != nullptr) {
    print(api::help_text(command));
    return tl::unexpected(0);
  }
  if (api::find_given(typed.options, "version") != nullptr) {
    print_slurm_version();
    return tl::unexpected(0);
  }
  if (const api::GivenOption* mpi = api::find_given(typed.options, "mpi");
      mpi != nullptr && mpi->value == "list") {
    print(api::list_mpi_types());
    return tl::unexpected(0);
  }
  if (!scanned) return report(command, scanned.error());
  std::vector<api::GivenOption> given;
  auto options = api::gather_options(command, std::move(typed), given);
  if (!options) return report(command, options.error());
  if (options->verbosity > 0) list_options(given);
  if (!options->quiet && errors_go_to_terminal()) {
    for (const std::string& note : options->submit.spec.notes) print_message("warning: " + note);
  }
  if (const Result<> filled = api::fill_submit_context(*options, {argv, argv + argc}); !filled)
    return report(command, {filled.error().message, 1});
  return std::move(*options);
}

}  // namespace bulkhead::front::inline cli
