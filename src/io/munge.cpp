#include "io/munge.h"

#include <munge.h>

#include <cstdlib>
#include <memory>

#include "base/shared_library.h"

namespace bulkhead::inline io {
namespace {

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

Result<std::string> make_munge_credential(const std::string& socket, const std::string& text) {
  char* made = nullptr;
  BH_TRY(call_munge(socket, [&](const MungeCalls& munge, munge_ctx_t context) {
    return munge.encode(&made, context, text.data(), static_cast<int>(text.size()));
  }));
  std::string credential = made;
  free(made);
  return credential;
}

Result<MungedText> read_munge_credential(const std::string& socket, const std::string& credential) {
  void* bytes = nullptr;
  int size = 0;
  uid_t uid = 0;
  const Result<> decoded = call_munge(socket, [&](const MungeCalls& munge, munge_ctx_t context) {
    return munge.decode(credential.c_str(), context, &bytes, &size, &uid, nullptr);
  });
  // An expired or replayed credential comes with its text too.
  MungedText munged{uid, bytes != nullptr ? std::string(static_cast<char*>(bytes), size) : ""};
  free(bytes);
  BH_TRY(decoded);
  return munged;
}

}  // namespace bulkhead::inline io
