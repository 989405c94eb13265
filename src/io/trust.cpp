#include "io/trust.h"

#include <fcntl.h>
#include <munge.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <memory>

#include "base/fd.h"
#include "base/files.h"
#include "base/shared_library.h"
#include "base/text.h"
#include "base/users.h"

namespace bulkhead::inline io {
namespace {

constexpr size_t kShortestKey = 32;
constexpr size_t kLongestKey = 4096;

// libmunge is loaded at first use.
constexpr const char* kMungeLibrary = "libmunge.so.2";

struct MungeCalls {
  decltype(&munge_ctx_create) create = nullptr;
  decltype(&munge_ctx_destroy) destroy = nullptr;
  decltype(&munge_ctx_set) set = nullptr;
  decltype(&munge_ctx_strerror) explain = nullptr;
  decltype(&munge_encode) encode = nullptr;
  decltype(&munge_decode) decode = nullptr;
};

Result<MungeCalls> load_munge() {
  BH_LET(const SharedLibrary library, SharedLibrary::load(kMungeLibrary));
  MungeCalls calls;
  BH_TRY(library.bind("munge_ctx_create", calls.create));
  BH_TRY(library.bind("munge_ctx_destroy", calls.destroy));
  BH_TRY(library.bind("munge_ctx_set", calls.set));
  BH_TRY(library.bind("munge_ctx_strerror", calls.explain));
  BH_TRY(library.bind("munge_encode", calls.encode));
  BH_TRY(library.bind("munge_decode", calls.decode));
  return calls;
}

// Waits for munged. An empty `socket` is libmunge's default.
template <class Call>
Result<> call_munge(const std::string& socket, Call call) {
  static const Result<MungeCalls> munge = load_munge();
  if (!munge) return fail("cannot load MUNGE: {}", munge.error().message);
  const std::unique_ptr<munge_ctx, decltype(munge->destroy)> context(munge->create(),
                                                                     munge->destroy);
  if (!context) return fail("MUNGE: out of memory");
  if (!socket.empty()) munge->set(context.get(), MUNGE_OPT_SOCKET, socket.c_str());
  if (call(*munge, context.get()) == EMUNGE_SUCCESS) return {};
  const char* reason = munge->explain(context.get());
  return fail("MUNGE: {}", reason != nullptr ? reason : "unknown error");
}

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
  char* made = nullptr;
  BH_TRY(call_munge(munge_socket_, [&](const MungeCalls& munge, munge_ctx_t context) {
    return munge.encode(&made, context, binding.data(), static_cast<int>(binding.size()));
  }));
  std::string credential = made;
  free(made);
  return credential;
}

Result<> Trust::verify(const std::string& credential, const std::string& binding) const {
  void* bytes = nullptr;
  int size = 0;
  uid_t uid = 0;
  const Result<> decoded =
      call_munge(munge_socket_, [&](const MungeCalls& munge, munge_ctx_t context) {
        return munge.decode(credential.c_str(), context, &bytes, &size, &uid, nullptr);
      });
  // An expired or replayed credential comes with its text too.
  const std::string text = bytes != nullptr ? std::string(static_cast<char*>(bytes), size) : "";
  free(bytes);
  BH_TRY(decoded);
  if (!is_trusted(uid)) {
    return fail("the MUNGE credential is that of user {}, who is neither root nor SlurmUser", uid);
  }
  if (text != binding) return fail("the MUNGE credential was made for another connection");
  return {};
}

}  // namespace bulkhead::inline io
