// The words of a search, and whether a job has them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "front/page/job_list.h"

namespace bulkhead::front::inline page {

// For the lines of one list, on one thread.
class SearchWords {
 public:
  explicit SearchWords(std::string_view text);

  // Each word, in either case, is in the line's id, name, user, account, partition, reason or
  // nodes, or names one of the tasks or nodes that are folded into those.
  bool are_in(const JobLine& line);

 private:
  struct Word {
    std::string text;             // in lower case
    std::u32string letters;       // likewise, if any lies outside ASCII
    std::string stem;             // what comes before the digits at its end; empty without either
    std::optional<JobId> number;  // all of it
    std::optional<JobId> array;   // of "12_3"
    uint32_t task = 0;
    // A list keeps equal texts once, so their address tells them apart.
    std::unordered_map<const char*, bool> in_nodes;

    bool is_in(std::string_view other) const;
    bool names_node(std::string_view nodes);
    bool names_task(const JobLine& line) const;
  };

  std::vector<Word> words_;
};

}  // namespace bulkhead::front::inline page
