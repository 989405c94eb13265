// One page of a list of jobs: filtered, searched and sorted.
#pragma once

#include <compare>
#include <cstdint>
#include <string>

#include "front/page/job_list.h"
#include "front/page/page_query.h"

namespace bulkhead::front::inline page {

struct JobSearch {
  using Order = std::strong_ordering (*)(const JobLine&, const JobLine&);

  // An empty one lets every job pass.
  std::string state;
  std::string reason;
  std::string user;
  std::string partition;
  std::string words;  // each must be in the id, name, user, account, partition, reason or nodes

  std::string sort;  // "name", or backwards "-name"
  Order order = nullptr;
  uint32_t offset = 0;
  uint32_t limit = 0;
};

api::Answer<JobSearch> take_job_search(PageQuery& query, const std::string& usual_sort);

// The page, and how many jobs are in each state and partition and wait for each reason.
void write_found_jobs(api::Document& out, const JobList& list, const JobSearch& search);

}  // namespace bulkhead::front::inline page
