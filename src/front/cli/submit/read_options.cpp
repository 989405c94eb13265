#include "front/cli/submit/read_options.h"

#include "api/submit/context.h"
#include "api/submit/mpi_choice.h"
#include "api/submit/option_draft.h"
#include "front/cli/submit/option_listing.h"
#include "front/console/console.h"

namespace bulkhead::front::inline cli {
namespace {

// Of the options that ask for a text in place of a job.
std::optional<std::string> asked_text(api::JobCommand command,
                                      const std::vector<api::GivenOption>& typed) {
  if (api::find_given(typed, "help") || api::find_given(typed, "usage"))
    return api::help_text(command);
  if (api::find_given(typed, "version")) return slurm_version_line();
  const api::GivenOption* mpi = api::find_given(typed, "mpi");
  if (mpi != nullptr && mpi->value == "list") return std::string(api::kMpiTypeList);
  return std::nullopt;
}

tl::unexpected<int> report(api::JobCommand command, const api::OptionError& error) {
  if (error.in_syntax) {
    print_message(error.message);
    print_bare_error(format("Try \"{} --help\" for more information", api::name_of(command)));
  } else if (error.is_fatal) {
    print_message("fatal: " + error.message);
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
  if (const auto text = asked_text(command, typed.options)) {
    print(*text);
    return tl::unexpected(0);
  }
  if (!scanned) return report(command, scanned.error());
  std::vector<api::GivenOption> given;
  auto options = api::gather_options(command, std::move(typed), given);
  if (!options) return report(command, options.error());
  // A job's record keeps its warnings. A step's does not, so those go to the job's output.
  if (!options->quiet && (options->step.job || errors_go_to_terminal())) {
    for (const std::string& note : options->submit.spec.notes) print_message("warning: " + note);
  }
  if (const Result<> filled = api::fill_submit_context(*options, {argv, argv + argc}); !filled)
    return report(command, {filled.error().message, 1});
  if (options->verbosity > 0) list_options(*options, given);
  return std::move(*options);
}

}  // namespace bulkhead::front::inline cli
