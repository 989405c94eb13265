// --mpi: which interfaces a step offers its tasks.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "wire/mpi_messages.h"

namespace bulkhead::api::inline submit {

bool is_mpi_type(std::string_view text);
// For --mpi=list.
std::string list_mpi_types();

// `asked` is empty without --mpi, and `site_default` is MpiDefault. The world gets no name yet.
MpiSettings choose_mpi(std::string_view asked, std::string_view site_default, uint32_t tasks);

}  // namespace bulkhead::api::inline submit
