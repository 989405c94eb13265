#pragma once

#include <map>
#include <string>
#include <tuple>

#include "model/job.h"

namespace bulkhead::front::inline cli {

// Records come in order of id, but an array's tasks are listed together and in order of task.
// Text passes straight through, except while an array has tasks that are still to come.
class TaskOrder {
 public:
  // Takes the lines of one record, and returns whatever can now be printed.
  std::string add(const Job& job, std::string lines);
  // Returns all that is held.
  std::string drain();

 private:
  std::map<JobId, int64_t> tasks_to_come_;
  std::multimap<std::tuple<JobId, uint32_t, uint32_t>, std::string> held_;
};

}  // namespace bulkhead::front::inline cli
