// --mpi: which interfaces a step offers its tasks.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/environment.h"
#include "wire/mpi_messages.h"

namespace bulkhead::api::inline submit {

bool is_mpi_type(std::string_view text);
// For --mpi=list.
inline constexpr std::string_view kMpiTypeList =
    "MPI plugin types are...\n\tnone\n\tpmi2\n\tpmix\n"
    "specific pmix plugin versions available: pmix_v3,pmix_v4,pmix_v5\n";

// `asked` is empty without --mpi, and `site_default` is MpiDefault. The world gets no name yet.
MpiSettings choose_mpi(std::string_view asked, std::string_view site_default, uint32_t tasks);

// Sites point Intel MPI at a PMI library of Slurm's. Where that cannot work, the variable is
// removed, and Intel MPI uses a client of its own.
void drop_slurms_pmi_library(Environment& environment, MpiSettings& mpi, uint32_t tasks);

}  // namespace bulkhead::api::inline submit
