#include "front/cli/listing/catalogue.h"

namespace bulkhead {

std::vector<CatalogueEntry> listing_catalogue() {
  return {squeue_catalogue(),  sinfo_catalogue(),    sacct_catalogue(),
          sstat_catalogue(),   sprio_catalogue(),    seff_catalogue(),
          scancel_catalogue(), scontrol_catalogue(), sdiag_catalogue()};
}

}  // namespace bulkhead
