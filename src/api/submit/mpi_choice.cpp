#include "api/submit/mpi_choice.h"

#include "base/files.h"
#include "base/text.h"

namespace bulkhead::api::inline submit {
namespace {

// Scripts name the release that their site's Slurm was built for. All releases talk to each other.
bool names_pmix(std::string_view text) {
  constexpr std::string_view kVersioned = "pmix_v";
  return text == "pmix" ||
         (text.starts_with(kVersioned) && parse_number<uint8_t>(text.substr(kVersioned.size())));
}

}  // namespace

bool is_mpi_type(std::string_view text) {
  return text == "none" || text == "pmi2" || names_pmix(text);
}

MpiSettings choose_mpi(std::string_view asked, std::string_view site_default, uint32_t tasks) {
  const std::string_view type = asked.empty() && is_mpi_type(site_default) ? site_default : asked;
  if (!type.empty())
    return {.offers_pmi = type == "pmi2", .offers_pmix = names_pmix(type), .is_required = true};
  // PMI_FD serves one program. A lone task is often a shell, and MPICH runs alone without it.
  return {.offers_pmi = tasks > 1, .offers_pmix = true};
}

void drop_slurms_pmi_library(Environment& environment, MpiSettings& mpi, uint32_t tasks) {
  constexpr std::string_view kVariable = "I_MPI_PMI_LIBRARY";
  const std::string_view library = base_name(find_variable(environment, kVariable).value_or(""));
  const bool is_pmi1 = library.starts_with("libpmi.so");
  // libpmi2 needs PMI_FD, which a lone task gets only if it is asked for.
  if (!is_pmi1 && (!library.starts_with("libpmi2.so") || mpi.offers_pmi || tasks > 1)) return;
  unset_variable(environment, kVariable);
  // That library calls srun by itself, so it works whatever --mpi says.
  mpi.offers_pmi |= is_pmi1 && tasks > 1;
}

}  // namespace bulkhead::api::inline submit
