#pragma once

#include <algorithm>

namespace bulkhead {

template <class List, class T>
bool holds(const List& list, const T& value) {
  return std::find(list.begin(), list.end(), value) != list.end();
}

}  // namespace bulkhead
