#include <memory>

#include "base/result.h"
#include "front/page/embedded.h"
#include "front/page/page_data.h"
#include "front/web/routes.h"

namespace bulkhead::front::inline web {
namespace {

std::string content_type_of(std::string_view name) {
  if (name.ends_with(".js")) return "text/javascript; charset=utf-8";
  if (name.ends_with(".css")) return "text/css; charset=utf-8";
  return name.ends_with(".svg") ? "image/svg+xml" : "text/html; charset=utf-8";
}

// A browser may keep a file, but asks each time whether an upgrade has changed it.
WebResponse serve_page_file(const WebRequest& request, std::string_view name) {
  const std::string_view content = page_file(name);
  if (content.empty()) return error_response(404, "Unknown path", "the page has no such file");
  const std::string tag = format("\"{:x}\"", std::hash<std::string_view>()(content));
  const bool is_known = request.header("if-none-match") == tag;
  return {.status = is_known ? 304 : 200,
          .content_type = content_type_of(name),
          .body = std::string(is_known ? "" : content),
          .headers = {{"Cache-Control", "no-cache"}, {"ETag", tag}}};
}

using PageData = std::function<api::Answer<std::string>(WebCall&, PageQuery)>;

PageData without_query(auto data) {
  return [data](WebCall& call, const PageQuery& query) -> api::Answer<std::string> {
    BH_TRY(query.refuse_the_rest());
    return data(call);
  };
}

std::vector<RouteParameter> with_job_search(std::vector<RouteParameter> own) {
  own.insert(own.end(),
             {{"state", "Only jobs in this state"},
              {"reason", "Only jobs that wait for this reason"},
              {"user", "Only this user's jobs"},
              {"partition", "Only jobs of this partition"},
              {"search", "Words in the id, name, user, account, partition, reason or nodes"},
              {"sort",
               "id, name, user, partition, state, reason, exit, cpus, memory, time, priority, "
               "submitted or ended; backwards after a minus"},
              {"offset", "How many jobs to pass over", "integer"},
              {"limit", "How many to list: 50, or up to 1000", "integer"}});
  return own;
}

}  // namespace

void add_page_routes(Routes& routes) {
  routes.push_back({.path = "/", .handle_public = [](const WebRequest& request) {
                      return serve_page_file(request, "index.html");
                    }});
  routes.push_back({.path = "/page/{file}", .handle_public = [](const WebRequest& request) {
                      return serve_page_file(request, request.captures.at("file"));
                    }});
  const auto add = [&](const std::string& path, std::string summary,
                       std::vector<RouteParameter> parameters, PageData data) {
    const auto handle = [data = std::move(data)](WebCall& call) -> api::Answer<WebResponse> {
      BH_LET(std::string body,
             data(call, PageQuery(PageQuery::Values(call.query.begin(), call.query.end()))));
      return WebResponse{.body = std::move(body)};
    };
    routes.push_back({.path = "/bulkhead/v1/" + path,
                      .handle = handle,
                      .summary = std::move(summary),
                      .parameters = std::move(parameters),
                      .reply_schema = R"({"type": "object"})"});
  };
  const auto lists = std::make_shared<JobLists>();
  const RouteParameter job{"id", "A job, an array or a task"};
  add("caller", "The token's user, and the cluster", {},
      without_query([](WebCall& call) { return caller_data(call.caller); }));
  add("jobs", "A page of the queue, or of the jobs that have ended",
      with_job_search({{"hours", "List the jobs that ended in so many hours", "integer"}}),
      [lists](WebCall& call, PageQuery query) {
        return jobs_data(call.session, call.caller, *lists, std::move(query));
      });
  add("jobs/{id}", "A job's verdict, use and timeline, or a page of an array's tasks",
      with_job_search({job, {"attempt", "An earlier attempt, from 0", "integer"}}),
      [](WebCall& call, PageQuery query) {
        return job_data(call.session, call.captures.at("id"), std::move(query));
      });
  add("jobs/{id}/why", "What bulkhead why says of a job", {job},
      without_query([](WebCall& call) { return why_data(call.session, call.captures.at("id")); }));
  add("nodes", "Every node's state and allocation", {},
      without_query([](WebCall& call) { return nodes_data(call.session); }));
  add("nodes/{name}", "A node, a page of its jobs, and its ledger of kernel memory",
      with_job_search({{"name", "The node"}}), [](WebCall& call, PageQuery query) {
        return node_data(call.session, call.captures.at("name"), std::move(query));
      });
  add("waste", "How much of what ended jobs held they used, by user",
      {{"hours", "The span: 24 unless given", "integer"}, {"sort", "memory, cpu, time or gpu"}},
      [lists](WebCall& call, PageQuery query) {
        return waste_data(call.session, call.caller, *lists, std::move(query));
      });
}

}  // namespace bulkhead::front::inline web
