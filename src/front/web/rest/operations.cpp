#include "front/web/rest/operations.h"

#include <algorithm>

#include "base/text.h"
#include "front/web/openapi.h"

namespace bulkhead::front::inline web {
namespace {

constexpr RestVersion kRestVersions[] = {{"v0.0.37", true}, {"v0.0.38", true}, {"v0.0.40"},
                                         {"v0.0.41"},       {"v0.0.42"},       {"v0.0.43"},
                                         {"v0.0.44"}};

// A misspelt "signal" must not cancel a job, but a listing does no harm.
api::Answer<void> check_query(const RestOperation& operation, const WebCall& call,
                              SlurmReply& reply) {
  for (const auto& [name, value] : call.query) {
    const bool is_known = !call.captures.contains(name) &&
                          std::ranges::count(operation.parameters, name, &RouteParameter::name) > 0;
    if (!is_known && operation.method != "GET")
      return refuse(format("Unknown parameter \"{}\"", name));
    if (!is_known || (name == "update_time" && value != "0"))
      reply.warnings().push_back(format("the parameter \"{}\" has no effect", name));
  }
  return {};
}

WebResponse operate(const RestOperation& operation, RestVersion version, WebCall& call) {
  SlurmReply reply(version, call.caller, call.path);
  api::Answer<WebResponse> response =
      check_query(operation, call, reply).and_then([&] { return operation.answer(call, reply); });
  if (response) return std::move(*response);
  // The server is stopping. A client that simply tried again could get its job twice.
  if (Refusal& refusal = response.error();
      refusal.kind == RefusalKind::kInterrupted && refusal.detail.empty())
    refusal.detail = "the web server is stopping, and the request may have been carried out";
  if (operation.method == "GET" && operation.reply != "statistics")
    reply.out().texts(operation.reply == "history" ? "jobs" : operation.reply, {});
  return reply.respond({response.error()});
}

Route route_of(const RestOperation& operation, RestVersion version) {
  const size_t second = operation.path.find('/', 1);
  return {
      .method = std::string(operation.method),
      .path = format("{}/{}{}", operation.path.substr(0, second), version.name,
                     operation.path.substr(second)),
      .handle = [operation, version](WebCall& call) { return operate(operation, version, call); },
      .only_relays = operation.method == "GET",
      .summary = std::string(operation.summary),
      .parameters = operation.parameters,
      .request_schema = operation.request.empty() ? "" : schema_reference(operation.request),
      .reply_schema =
          schema_reference(format("{}{}", version.is_old ? "old_" : "", operation.reply)),
  };
}

}  // namespace

void add_slurm_routes(Routes& routes) {
  for (const auto& operations :
       {job_changing_operations(), job_listing_operations(), cluster_operations()}) {
    for (const RestOperation& operation : operations) {
      for (const RestVersion version : kRestVersions) {
        if (operation.is_in_old_versions || !version.is_old)
          routes.push_back(route_of(operation, version));
      }
    }
  }
}

std::vector<std::string> listed_in_query(const WebRequest& request, const std::string& name) {
  std::vector<std::string> values;
  for (auto [entry, end] = request.query.equal_range(name); entry != end; ++entry) {
    for (const std::string_view value : split(entry->second, ',')) values.emplace_back(value);
  }
  return values;
}

}  // namespace bulkhead::front::inline web
