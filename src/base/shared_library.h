// A library that is loaded when it is first needed, so that only the sites that use it must have it
// and pay for it. It is never unloaded.
#pragma once

#include "base/result.h"

namespace bulkhead::inline base {

class SharedLibrary {
 public:
  // kExported is for a library whose own plugins take their symbols from it.
  enum class Symbols { kPrivate, kExported };

  // `name`, such as "libpq.so.5", must outlive the result. The failure is the loader's own text.
  static Result<SharedLibrary> load(const char* name, Symbols symbols = Symbols::kPrivate);

  // Null if the library has none.
  template <class Function>
  Function* find(const char* symbol) const {
    return reinterpret_cast<Function*>(address_of(symbol));
  }

  // Sets `function`, or fails with "LIBRARY has no SYMBOL".
  template <class Function>
  Result<> bind(const char* symbol, Function*& function) const {
    function = find<Function>(symbol);
    return function != nullptr ? Result<>() : fail("{} has no {}", name_, symbol);
  }

 private:
  SharedLibrary(const char* name, void* handle) : name_(name), handle_(handle) {}

  void* address_of(const char* symbol) const;

  const char* name_;
  void* handle_;
};

}  // namespace bulkhead::inline base
