#include "front/web/openapi.h"

#include <future>
#include <nlohmann/json.hpp>
#include <set>

#include "base/text.h"
#include "base/version.h"
#include "front/web/rest/operations.h"

namespace bulkhead::front::inline web {
namespace {

using Spec = nlohmann::json;

// Widens the schema until it admits the example. Any number may be unknown, and so null.
void admit_example(Spec& schema, const Spec& example) {
  if (example.is_null() || example.is_number()) {
    schema["nullable"] = true;
    if (!schema.contains("type")) schema["type"] = example.is_number_float() ? "number" : "integer";
  } else if (example.is_object()) {
    schema["type"] = "object";
    for (const auto& item : example.items())
      admit_example(schema["properties"][item.key()], item.value());
  } else if (example.is_array()) {
    schema["type"] = "array";
    if (!schema.contains("items")) schema["items"]["type"] = "string";
    for (const Spec& item : example) admit_example(schema["items"], item);
  } else {
    schema["type"] = example.is_string() ? "string" : "boolean";
  }
}

Spec named_schemas() {
  Spec schemas;
  for (const auto& [name, text] : slurm_request_schemas()) schemas[name] = Spec::parse(text);
  auto examples = slurm_reply_examples();
  examples["failure"] = examples.at("done");
  for (const auto& [name, text] : examples) {
    const Spec example = Spec::parse(text);
    admit_example(schemas[name], example);
    for (const auto& item : example.items()) {
      if (item.key() != "meta" || name != "failure")
        schemas[name]["required"].push_back(item.key());
    }
  }
  return schemas;
}

// As slurmrestd names them, and generated clients their functions: slurm_v0043_post_job_submit.
std::string operation_id(const Route& route, std::set<std::string>& taken) {
  std::vector<std::string> words;
  for (const std::string_view segment : split(route.path, '/')) {
    if (!segment.empty() && !segment.starts_with('{')) std::erase(words.emplace_back(segment), '.');
  }
  words.insert(words.begin() + (words.size() > 2 ? 2 : 0), to_lower(route.method));
  std::string id = join(words, "_");
  while (!taken.insert(id).second) id += "_item";
  return id;
}

Spec content_of(const std::string& type, const std::string& schema) {
  Spec content;
  content[type] = Spec::object();
  if (!schema.empty()) content[type]["schema"] = Spec::parse(schema);
  return content;
}

Spec parameters_of(const Route& route) {
  std::map<std::string, Spec> by_name;
  const auto add = [&](const RouteParameter& parameter) {
    const bool is_in_path = route.path.find('{' + parameter.name + '}') != std::string::npos;
    by_name[parameter.name] = {{"name", parameter.name},
                               {"in", is_in_path ? "path" : "query"},
                               {"required", is_in_path},
                               {"description", parameter.description},
                               {"schema", {{"type", parameter.type}}}};
  };
  for (const std::string_view segment : split(route.path, '/')) {
    if (segment.starts_with('{')) add({std::string(segment.substr(1, segment.size() - 2))});
  }
  for (const RouteParameter& parameter : route.parameters) add(parameter);
  Spec parameters = Spec::array();
  for (auto& [name, parameter] : by_name) parameters.push_back(std::move(parameter));
  return parameters;
}

std::string describe_routes(const Routes& routes) {
  Spec spec = Spec::parse(R"({
    "openapi": "3.0.3",
    "info": {"title": "Bulkhead", "description": "slurmrestd's paths, and Bulkhead's own."},
    "servers": [{"url": "/"}],
    "security": [{"token": []}, {"bearerAuth": []}],
    "components": {"securitySchemes": {
      "token": {"type": "apiKey", "in": "header", "name": "X-SLURM-USER-TOKEN"},
      "bearerAuth": {"type": "http", "scheme": "bearer", "bearerFormat": "JWT"}}}})");
  spec["info"]["version"] = bulkhead_version();
  spec["components"]["schemas"] = named_schemas();
  std::set<std::string> ids;
  for (const Route& route : routes) {
    if (route.summary.empty()) continue;
    Spec& operation = spec["paths"][route.path][to_lower(route.method)];
    operation["summary"] = route.summary;
    operation["operationId"] = operation_id(route, ids);
    operation["tags"].push_back(split(route.path, '/')[1]);
    operation["parameters"] = parameters_of(route);
    if (route.handle_public) operation["security"] = Spec::array();
    if (!route.request_schema.empty()) {
      operation["requestBody"] = {{"required", true},
                                  {"content", content_of(kJsonType, route.request_schema)}};
    }
    operation["responses"]["200"] = {{"description", "Done"},
                                     {"content", content_of(route.reply_type, route.reply_schema)}};
    operation["responses"]["default"] = {
        {"description", "Refused"},
        {"content", content_of(kJsonType, schema_reference("failure"))}};
  }
  return spec.dump(1) + '\n';
}

}  // namespace

void add_openapi_routes(Routes& routes) {
  // It is made when it is first asked for, so that the server starts quickly.
  const auto text = std::async(std::launch::deferred, describe_routes, routes).share();
  const auto handle = [text](WebCall&) { return WebResponse{.body = text.get()}; };
  for (const char* path : {"/openapi/v3", "/openapi", "/openapi.json"})
    routes.push_back({.path = path, .handle = handle});
}

std::string schema_reference(std::string_view name) {
  return format(R"({{"$ref": "#/components/schemas/{}"}})", name);
}

}  // namespace bulkhead::front::inline web
