// The order of a listing's rows, by the cells that they have for the keys of -S.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "api/views/cells.h"

namespace bulkhead::front::inline cli {

class RowOrder {
 public:
  // Before any cell.
  void add_key(bool descending) { descending_.push_back(descending ? 1 : 0); }
  // Row after row, one for each key.
  void add_cell(const api::Cell& cell);
  // Puts the numbers of rows in order. Those that are equal in all keys keep theirs.
  void sort(std::vector<uint32_t>& rows) const;

 private:
  struct Key {
    int64_t rank;
    uint64_t text : 40;  // its place in `texts_`
    uint64_t size : 24;
  };

  std::string_view text_of(const Key& key) const { return {texts_.data() + key.text, key.size}; }

  std::vector<char> descending_;
  std::vector<char> varies_;
  std::vector<Key> keys_;
  std::string texts_;
};

}  // namespace bulkhead::front::inline cli
