#pragma once

namespace bulkhead::inline base {

// One visitor for std::visit, out of several lambdas.
template <class... Handlers>
struct Overloaded : Handlers... {
  using Handlers::operator()...;
};
template <class... Handlers>
Overloaded(Handlers...) -> Overloaded<Handlers...>;

}  // namespace bulkhead::inline base
