// slurmrestd's operations, which each version serves.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "front/web/rest/slurm_reply.h"

namespace bulkhead::front::inline web {

struct RestOperation {
  std::string_view method;
  std::string_view path;  // "/slurm/job/{job_id}": the version goes after the first segment
  // It refuses only before it has written to the reply.
  api::Answer<WebResponse> (*answer)(WebCall&, SlurmReply&);
  std::string_view summary;
  // The names of schemas. After a refusal, a GET has an empty list of the reply's name.
  std::string_view reply;
  std::string_view request;
  std::vector<RouteParameter> parameters;
  bool is_in_old_versions = true;
};

std::vector<RestOperation> job_listing_operations();
std::vector<RestOperation> job_changing_operations();
std::vector<RestOperation> cluster_operations();

void add_slurm_routes(Routes& routes);

// The values of a query's parameter, however they are given: a=1&a=2 or a=1,2.
std::vector<std::string> listed_in_query(const WebRequest& request, const std::string& name);

inline const RouteParameter kJobIdParameter{"job_id", "A job, an array, or tasks such as 1234_5"};
inline const RouteParameter kUpdateTime{"update_time", "Has no effect: everything is listed"};

// By name, as JSON text. An example stands for the schema that describes it.
std::map<std::string, std::string> slurm_request_schemas();
std::map<std::string, std::string> slurm_reply_examples();

}  // namespace bulkhead::front::inline web
