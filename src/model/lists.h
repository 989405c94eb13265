#pragma once

#include <algorithm>

namespace bulkhead::inline model {

template <class List, class T>
bool holds(const List& list, const T& value) {
  return std::find(list.begin(), list.end(), value) != list.end();
}

template <class List, class Values>
bool holds_any(const List& list, const Values& values) {
  return std::any_of(values.begin(), values.end(),
                     [&](const auto& value) { return holds(list, value); });
}

// A filter that lists nothing admits everything.
template <class List, class T>
bool admits(const List& wanted, const T& value) {
  return wanted.empty() || holds(wanted, value);
}

// Null if there is none.
template <class Map, class Key>
auto* find_in(Map& map, const Key& key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : &found->second;
}

// Of a sorted list.
template <class List>
void drop_repeats(List& list) {
  list.erase(std::unique(list.begin(), list.end()), list.end());
}

template <class List>
void sort_without_repeats(List& list) {
  std::sort(list.begin(), list.end());
  drop_repeats(list);
}

}  // namespace bulkhead::inline model
