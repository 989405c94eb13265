#include "front/cli/print_document.h"

#include <unistd.h>

#include <algorithm>

#include "api/views/json/job_json.h"

namespace bulkhead::front::inline cli {
namespace {

constexpr std::string_view kParser = "v0.0.43";
// They differ from it in a few members.
constexpr std::string_view kKindredParsers[] = {"v0.0.40", "v0.0.41", "v0.0.42", "v0.0.44",
                                                "v0.0.45"};

std::string named_parser(const CommandLine& line) {
  std::string name = line.value(line.has("json") ? "json" : "yaml").value_or("");
  if (name.starts_with("data_parser/")) name.erase(0, name.find('/') + 1);
  return name.empty() || name == "latest" ? std::string(kParser) : name;
}

}  // namespace

Result<api::Document> open_document(const CommandLine& line) {
  if (line.has("json") && line.has("yaml")) return fail("--json and --yaml exclude each other");
  const std::string parser = named_parser(line);
  if (parser != kParser && std::ranges::count(kKindredParsers, parser) == 0)
    return fail("The data parser \"{}\" is not supported: use {}", parser, kParser);
  return api::Document(line.has("json") ? api::Document::Syntax::kJson
                                        : api::Document::Syntax::kYaml);
}

void finish_document(api::Document& document, const CommandLine& line, std::string_view cluster) {
  const char* terminal = ttyname(STDIN_FILENO);
  api::write_meta(document, {.parser = kParser,
                             .source = terminal != nullptr ? terminal : "",
                             .user = api::cached_user_name(getuid()),
                             .group = api::cached_group_name(getgid()),
                             .command = line.words,
                             .cluster = cluster});
  document.texts("errors", {});
  std::vector<std::string> others;
  if (const std::string parser = named_parser(line); parser != kParser) others.push_back(parser);
  document.objects("warnings", others, [&](const std::string& parser) {
    document.text("description", format("{} was asked for, and this is {}", parser, kParser));
    document.text("source", command_name());
  });
  print(document.finish());
}

Result<> print_queue_document(const CommandLine& line, const api::RowContext& context,
                              const std::vector<api::JobRow>& rows, bool of_steps) {
  const auto write = of_steps                     ? api::write_queued_step
                     : line.has("only-job-state") ? api::write_job_state
                                                  : api::write_queued_job;
  const bool is_of_jobs = write == api::write_queued_job;
  return print_list(line, {.name = context.cluster, .now = context.now},
                    of_steps ? "steps" : "jobs", rows, write, is_of_jobs ? "last_backfill" : "");
}

}  // namespace bulkhead::front::inline cli
