// The options and fields of sacctmgr, sshare and sreport, for the pages that are made of them.
#pragma once

#include <vector>

#include "front/cli/listing/catalogue.h"

namespace bulkhead {

CatalogueEntry sacctmgr_catalogue();
CatalogueEntry sshare_catalogue();
CatalogueEntry sreport_catalogue();

inline std::vector<CatalogueEntry> accounts_catalogue() {
  return {sacctmgr_catalogue(), sshare_catalogue(), sreport_catalogue()};
}

}  // namespace bulkhead
