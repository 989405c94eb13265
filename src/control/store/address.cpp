#include "control/store/address.h"

#include "base/files.h"
#include "control/store/libpq.h"

namespace bulkhead::control::inline store {

std::string StoreAddress::name() const {
  return is_file() ? text_ : describe_connection(text_).value_or("PostgreSQL");
}

StoreAddress shared_store(const Membership& membership) {
  // Slurm's default.
  const std::string directory =
      membership.shared_state.empty() ? "/var/spool" : membership.shared_state;
  return {directory + "/bulkhead/bulkhead.db", StoreKind::kSharedFile};
}

Result<> make_shared_folder(const StoreAddress& store) {
  const std::string folder = parent_of(store.text());
  BH_TRY(make_directories(parent_of(folder), 0755));
  return make_directories(folder, 0700);
}

StoreAddress configured_store(const std::string& local_file, const Membership& membership) {
  if (!membership.postgres.empty()) return {membership.postgres, StoreKind::kPostgres};
  return membership.controllers.size() > 1 ? shared_store(membership) : local_file;
}

}  // namespace bulkhead::control::inline store
