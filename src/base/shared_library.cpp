#include "base/shared_library.h"

#include <dlfcn.h>

namespace bulkhead::inline base {

Result<SharedLibrary> SharedLibrary::load(const char* name, Symbols symbols) {
  void* handle =
      dlopen(name, symbols == Symbols::kExported ? RTLD_LAZY | RTLD_GLOBAL : RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) return fail("{}", dlerror());
  return SharedLibrary(name, handle);
}

void* SharedLibrary::address_of(const char* symbol) const { return dlsym(handle_, symbol); }

}  // namespace bulkhead::inline base
