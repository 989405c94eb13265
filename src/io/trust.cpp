#include "io/trust.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/files.h"
#include "base/text.h"
#include "base/users.h"
#include "io/munge.h"

namespace bulkhead::inline io {
namespace {

constexpr size_t kShortestKey = 32;
constexpr size_t kLongestKey = 4096;

}  // namespace

Result<Trust> Trust::load(const Membership& membership) {
  Trust trust;
  trust.munge_socket_ = membership.munge_socket;
  trust.slurm_user_ = parse_number<uint32_t>(membership.slurm_user);
  if (!trust.slurm_user_ && !membership.slurm_user.empty()) {
    if (const auto user = find_user(membership.slurm_user)) trust.slurm_user_ = user->uid;
  }
  if (!membership.uses_munge && exists(membership.key_file)) {
    BH_TRY(trust.read_key(membership.key_file));
    return trust;
  }
  const Result<> munge = trust.try_munge();
  if (munge) return trust;
  if (membership.uses_munge) return fail("AuthType=auth/munge: {}", munge.error().message);
  return fail(
      "the daemons have no way to trust each other. Run 'bulkhead keygen {0}' and copy that file "
      "to every host, or start munged on every host ({1})",
      membership.key_file, munge.error().message);
}

Result<> Trust::read_key(const std::string& path) {
  BH_LET(const Fd file, open_file(path, O_RDONLY | O_NONBLOCK));
  struct stat status {};
  if (fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) {
    return fail("the cluster key {} is not a file", path);
  }
  if ((status.st_mode & (S_IRWXG | S_IRWXO)) != 0) {
    return fail("others have access to the cluster key {0}; run 'chmod 600 {0}'", path);
  }
  if (!is_trusted(status.st_uid) && status.st_uid != geteuid()) {
    return fail("the cluster key {} belongs to user {}, who is neither root nor SlurmUser", path,
                status.st_uid);
  }
  key_ = trim(read_all(file.get(), kLongestKey).value_or(""));
  if (key_.size() < kShortestKey) {
    return fail("the cluster key {} must hold {} to {} bytes; 'bulkhead keygen' makes one", path,
                kShortestKey, kLongestKey);
  }
  return {};
}

Result<> Trust::try_munge() const {
  BH_TRY(prove(""));
  if (!is_trusted(geteuid())) return fail("under MUNGE, a daemon must run as root or SlurmUser");
  return {};
}

Result<std::string> Trust::prove(const std::string& binding) const {
  return make_munge_credential(munge_socket_, binding);
}

Result<> Trust::verify(const std::string& credential, const std::string& binding) const {
  BH_LET(const MungedText munged, read_munge_credential(munge_socket_, credential));
  if (!is_trusted(munged.uid)) {
    return fail("the MUNGE credential is that of user {}, who is neither root nor SlurmUser",
                munged.uid);
  }
  if (munged.text != binding) return fail("the MUNGE credential was made for another connection");
  return {};
}

}  // namespace bulkhead::inline io
